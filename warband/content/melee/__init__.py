"""The content of the melee feature: weapons and their slashes."""
