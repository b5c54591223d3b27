"""Tick numbers as small components store them: the low 16 bits, which wrap round."""

TICK_MASK = 0xFFFF
