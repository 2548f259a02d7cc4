#!/bin/bash
#SBATCH --job-name=riskpipe
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@30
#
# Submit from a shell in which `riskpipe` works, and give the size on the command line:
#
#   sbatch --cpus-per-task=16 --mem=32G riskpipe.sbatch study.yaml          one node; needs no MPI
#   sbatch --ntasks=128 --mem-per-cpu=2G riskpipe.sbatch study.yaml         any number of nodes
#   sbatch --ntasks=128 --mem-per-cpu=2G riskpipe.sbatch audit study.yaml   or compare, or simulate
#
# The job stops shortly before its time limit. Submit it again, at any size, and it continues.
# For a launcher other than mpiexec, export RISKPIPE_LAUNCHER, such as "srun -K --mpi=pmix".
set -euo pipefail

case "${1:-}" in
run | compare | simulate | audit | demo) ;;
"") set -- run study.yaml ;;
*) set -- run "$@" ;;
esac

if ! command -v riskpipe >/dev/null; then
  echo "riskpipe is not on the PATH. Activate its environment before you submit." >&2
  exit 2
fi

# SLURM_NTASKS may be that of the interactive shell that submitted this job. This list, such as 8(x3),4, is ours.
export SLURM_NTASKS=$(($(sed 's/(x/*/g; s/)//g; s/,/+/g' <<<"${SLURM_TASKS_PER_NODE:-1}")))
export SLURM_NPROCS=$SLURM_NTASKS

# exec, so that Slurm's signal reaches riskpipe and not this shell.
if [ "$SLURM_NTASKS" -eq 1 ]; then
  exec riskpipe "$@"
fi
read -ra launcher <<<"${RISKPIPE_LAUNCHER:-mpiexec -n $SLURM_NTASKS}"
exec "${launcher[@]}" riskpipe "$@"
