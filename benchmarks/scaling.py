"""Time and memory as a cohort grows, with default settings and no held-out folds.

python benchmarks/scaling.py [WORKERS [PEOPLE,PREDICTORS,EVENTS ...]]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import RISKPIPE, cost, write_study

from riskpipe.commands.demo import simulated_cohort

SIZES = ["1265,138,50", "12650,138,500", "1265,1380,50", "100000,500,500"]

workers, first = int(sys.argv[1]) if len(sys.argv) > 1 else 2, None


def projection(took):
    """Amdahl's law, taking all the time in which a worker was idle as serial."""
    if workers == 1:
        return "no projection from one worker"
    serial = max(workers * took.wall / took.cpu - 1, 0) / (workers - 1)
    return f"serial share {serial:.1%}, so at most {1 / (serial + (1 - serial) / 256):.0f}× on 256 ranks"


for size in sys.argv[2:] or SIZES:
    with tempfile.TemporaryDirectory() as folder:
        cohort = simulated_cohort(np.random.default_rng(7), *map(int, size.split(",")))
        study = write_study(Path(folder), cohort, evaluation={"folds": 0})
        del cohort
        took = cost(*RISKPIPE, "run", study, "--workers", workers)
    first = first or took
    print(
        f"{size}: {took.wall:.0f} s, {took.cpu:.0f} s of CPU ({took.cpu / first.cpu:.1f}×), "
        f"{took.gibibytes:.2f} GiB ({took.gibibytes / first.gibibytes:.1f}×); {projection(took)}",
        flush=True,
    )
