#!/bin/bash
# sbatch slurm.sbatch RECIPE DATA RUN [--set KEY=VALUE ...]
# DATA and RUN must be on storage that every node sees. Shortly before its time limit the job
# requeues itself, and goes on from its last finished epoch.
#SBATCH --job-name=trusviewer
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

recipe=$1 data=$2 run=$3
shift 3
if [ -e "$run/run.json" ]; then set -- "$@" --resume; fi

trusviewer train "$recipe" --data "$data" --out "$run" --prepare \
  --devices "$SLURM_NTASKS_PER_NODE" --nodes "$SLURM_NNODES" "$@"

requeue() {
  # With no checkpoint since this job began, every later one would end at the same place.
  if [ ! -e "$run/.stop" ] && [ -n "$(find "$run/" -name checkpoint.pt -newer "$run/run.json")" ]
  then scontrol requeue "$SLURM_JOB_ID"; fi
}
trap requeue USR1
# In the background, since bash runs no trap until a foreground command ends.
srun --kill-on-bad-exit python -m trusviewer.training "$run" &
wait $!
