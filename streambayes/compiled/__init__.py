"""What the kernels need from Numba: caching, records of arrays, and eight-wide arithmetic."""
