"""Walking without sweeps: the level baked into a grid of triangle lists, and the short moves that it can resolve.

`bake` builds the `grid`. `walk` resolves one move from a cell, by `sphere_drop` and `walls`. A body that stays inside
its `free_region` needs no query at all.
"""
