"""What every other package uses: errors, files, threads, compiled kernels and long jobs."""
