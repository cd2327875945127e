"""What all packages share: kernels, threads, memory, tiles, settings and logging."""
