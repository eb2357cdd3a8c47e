#!/bin/bash
# sbatch pack.sbatch SOURCE DEST [OPTIONS OF lumi-pack pack]
# After a time limit or a failure, the same command keeps the shards that were finished.
#SBATCH --job-name=lumi-pack
#SBATCH --partition=small
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1750M
#SBATCH --time=2:00:00
set -euo pipefail

module use /appl/local/laifs/modules
module load lumi-aif-singularity-bindings
# It is started with `run`, since `exec` would skip the image's own start-up script.
image=${SIF:-/appl/local/laifs/containers/lumi-multitorch-latest.sif}

# Some versions of srun do not take --cpus-per-task over from sbatch.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" singularity run "$image" lumi-pack pack "$@" --distributed
