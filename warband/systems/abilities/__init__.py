"""Abilities: equipment goes on and off, triggers are checked, and abilities start and ask for motion."""
