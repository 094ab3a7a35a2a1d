"""The workflow's symmetry experiments."""
