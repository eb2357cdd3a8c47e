#!/bin/bash
# sbatch requeue.sbatch ddp.py PACK [OPTIONS OF THE SCRIPT]
# Trains on part of a node. Before its time limit, it stops at a checkpoint and goes back into the queue.
#SBATCH --job-name=train
#SBATCH --partition=small-g
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-task=7
#SBATCH --mem=120G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

module use /appl/local/laifs/modules
module load lumi-aif-singularity-bindings
# It is started with `run`, since `exec` would skip the image's own start-up script.
image=${SIF:-/appl/local/laifs/containers/lumi-multitorch-latest.sif}

# Other jobs share this node, so each takes a port of its own.
export MASTER_ADDR=$SLURMD_NODENAME MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
# The ranks find each other over LUMI's fast network.
export NCCL_SOCKET_IFNAME=hsn
# MIOpen, AMD's library for convolutions, needs locks for its caches, which Lustre may lack. Their folder is
# made first on each node, because ranks that all try to make it can fail.
export MIOPEN_USER_DB_PATH=/tmp/miopen-$SLURM_JOB_ID MIOPEN_CUSTOM_CACHE_DIR=/tmp/miopen-$SLURM_JOB_ID
srun mkdir -p "$MIOPEN_USER_DB_PATH"

# The margin must be longer than the time from one checkpoint to the next.
margin_seconds=900
time_limit=$(SLURM_TIME_FORMAT=%s squeue --noheader --job="$SLURM_JOB_ID" --format=%e)
stop_at=$((time_limit - margin_seconds))

# A failure ends this script, so a broken job is not run again and again.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
  singularity run "$image" python "$@" --stop-at "$stop_at"

if (($(date +%s) >= stop_at)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
