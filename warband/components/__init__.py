"""Components, events and resources: data only. Features meet here, and never import one another.

What a module lists in `__all__` is public. The rest may change.
"""
