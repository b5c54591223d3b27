"""Mobility: equipment that grants a dash and a double jump, and the pickups that give equipment."""
