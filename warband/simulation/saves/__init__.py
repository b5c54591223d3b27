"""Saves and recordings: the files that hold a simulation. docs/saves.md describes their format."""
