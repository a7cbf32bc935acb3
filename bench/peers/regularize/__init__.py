"""F2BA+ on `regularize` with sparse rows, as it would be written in PyTorch and JAX."""
