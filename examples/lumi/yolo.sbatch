#!/bin/bash
# sbatch yolo.sbatch train_yolo.py PACK [OPTIONS OF THE SCRIPT]
# Half a node. Ultralytics starts a process for each GPU, so there is one task, with 7 cores and 60 GB a GPU.
#SBATCH --job-name=yolo
#SBATCH --partition=small-g
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=28
#SBATCH --mem=240G
#SBATCH --time=12:00:00
set -euo pipefail

module use /appl/local/laifs/modules
module load lumi-aif-singularity-bindings
# It is started with `run`, since `exec` would skip the image's own start-up script.
image=${SIF:-/appl/local/laifs/containers/lumi-multitorch-latest.sif}

# The ranks find each other over LUMI's fast network.
export NCCL_SOCKET_IFNAME=hsn
# MIOpen, AMD's library for convolutions, needs locks for its caches, which Lustre may lack. Their folder is
# made first on each node, because ranks that all try to make it can fail.
export MIOPEN_USER_DB_PATH=/tmp/miopen-$SLURM_JOB_ID MIOPEN_CUSTOM_CACHE_DIR=/tmp/miopen-$SLURM_JOB_ID
srun mkdir -p "$MIOPEN_USER_DB_PATH"

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" singularity run "$image" python "$@"
