"""`python -m lumi_pack.doctor [PACK]` checks a job's cores, GPU and storage. Run it under `srun`."""
