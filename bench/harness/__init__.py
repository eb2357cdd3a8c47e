"""What the benchmarks share: data, environments, mounts, timing and results."""
