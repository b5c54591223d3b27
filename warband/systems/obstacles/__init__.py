"""Obstacles: placing them in the level's collision data, what a change does to bodies, and their health."""
