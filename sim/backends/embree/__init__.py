"""The CPU back end, which drives Embree's C interface from Numba."""
