#!/bin/bash
# sbatch [--nodes=N] train.sbatch ddp.py PACK [OPTIONS OF THE SCRIPT]
# Whole nodes, which the CPU masks need. For part of a node, start from requeue.sbatch.
#SBATCH --job-name=train
#SBATCH --partition=standard-g
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=480G
#SBATCH --time=12:00:00
set -euo pipefail

module use /appl/local/laifs/modules
module load lumi-aif-singularity-bindings
# It is started with `run`, since `exec` would skip the image's own start-up script.
image=${SIF:-/appl/local/laifs/containers/lumi-multitorch-latest.sif}

# The batch script runs on the node of rank 0.
export MASTER_ADDR=$SLURMD_NODENAME MASTER_PORT=29500
# The ranks find each other over LUMI's fast network.
export NCCL_SOCKET_IFNAME=hsn
# MIOpen, AMD's library for convolutions, needs locks for its caches, which Lustre may lack. Their folder is
# made first on each node, because ranks that all try to make it can fail.
export MIOPEN_USER_DB_PATH=/tmp/miopen-$SLURM_JOB_ID MIOPEN_CUSTOM_CACHE_DIR=/tmp/miopen-$SLURM_JOB_ID
srun mkdir -p "$MIOPEN_USER_DB_PATH"

# The 7 cores next to each GPU, for local ranks 0 to 7. The loader starts a thread for each core of its mask.
masks=0x00fe000000000000,0xfe00000000000000,0x0000000000fe0000,0x00000000fe000000
masks+=,0x00000000000000fe,0x000000000000fe00,0x000000fe00000000,0x0000fe0000000000

srun --cpu-bind="mask_cpu:$masks" --kill-on-bad-exit singularity run "$image" python "$@"
