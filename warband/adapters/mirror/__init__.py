"""Mirrors: copying fields of Warband's components to and from attributes of the host's own objects."""
