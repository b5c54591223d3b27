"""Obstacles: placing them in the level's collision data, and what a change does to bodies."""
