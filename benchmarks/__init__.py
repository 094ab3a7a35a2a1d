"""Each heavy stage beside its baseline: `make bench`. docs/performance.md gives the method."""
