"""Arrays in, arrays out: the only code that uses Numba."""
