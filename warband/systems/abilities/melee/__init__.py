"""Melee in the abilities stage."""
