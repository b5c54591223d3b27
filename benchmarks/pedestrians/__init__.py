"""Pedestrians against Forschungszentrum Jülich's experiments: `python -m benchmarks.pedestrians --data DIR`."""
