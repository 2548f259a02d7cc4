"""Environments as Slurm 22.05 leaves them."""

import os
import subprocess
import sys

import pytest

from riskpipe.runner.mpi import launched_size

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX sessions")
STEP = {"SLURM_STEP_NUM_TASKS": 4, "SLURM_UMASK": "0022", "SLURM_TASK_PID": "wrapper"}
SHELL = STEP | {"SLURM_PTY_PORT": 42163, "SLURM_TASK_PID": "shell"}
BATCH = {"SLURM_STEP_NUM_TASKS": 4, "SLURM_PTY_PORT": 42163, "SLURM_TASK_PID": "self"}


@pytest.fixture(scope="module")
def tasks():
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as wrapper,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as shell,
    ):
        yield {"wrapper": wrapper.pid, "shell": shell.pid, "self": os.getpid()}


@pytest.mark.parametrize(
    ("environment", "size"),
    [
        pytest.param(STEP, 4, id="srun"),
        pytest.param(SHELL, 1, id="in the shell"),
        pytest.param(SHELL | {"PMI_SIZE": 4}, 1, id="in the shell, with pmi2 as the default"),
        pytest.param(BATCH, 1, id="sbatch from the shell"),
        pytest.param(SHELL | STEP, 4, id="srun from the shell"),
        pytest.param(SHELL | {"SLURM_TASK_PID": "self"}, 4, id="srun --pty riskpipe"),
        pytest.param(SHELL | {"PMI_SIZE": 3, "MPI_LOCALNRANKS": 3}, 3, id="MPICH from the shell"),
        pytest.param(BATCH | {"OMPI_COMM_WORLD_SIZE": 2}, 2, id="Open MPI in a job from the shell"),
    ],
)
def test_only_a_launch_counts(monkeypatch, tasks, environment, size):
    monkeypatch.setattr(os, "environ", {name: str(tasks.get(v, v)) for name, v in environment.items()})
    assert launched_size() == size
