"""Melee: strikes start in the abilities stage, swings are traced in the hit trace stage, and kills build flow."""
