#!/bin/bash
# sbatch slurm.sbatch RECIPE DATA RUN [--set KEY=VALUE ...]
# DATA and RUN must be on storage that every node sees. A requeued job resumes.
#SBATCH --job-name=trusviewer
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --requeue
set -euo pipefail

recipe=$1 data=$2 run=$3
shift 3
if [ -e "$run/run.json" ]; then set -- "$@" --resume; fi

trusviewer train "$recipe" --data "$data" --out "$run" --prepare \
  --devices "$SLURM_NTASKS_PER_NODE" --nodes "$SLURM_NNODES" "$@"
srun python -m trusviewer.training "$run"
