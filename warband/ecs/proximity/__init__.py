"""The spatial index behind `Nearby`: a nested grid, and the two searches of it."""
