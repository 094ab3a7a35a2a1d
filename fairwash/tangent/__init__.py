"""Tangent spaces of the data, as bases `(B, d, D)` with orthonormal rows."""
