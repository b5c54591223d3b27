"""`warband sweep`: one scenario, run over a grid of settings and seeds on Dask."""
