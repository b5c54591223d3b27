"""Melee in the hit trace stage."""
