"""Warband measured beside its peers. `python -m benchmarks` runs it all; docs/performance.md has the method."""
