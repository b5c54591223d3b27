"""Collision queries against a level's triangles: rays, and swept or overlapping capsules and boxes.

`geometry` is the entry point. `bvh` is its broad phase, and `triangle` and `boxes` are its narrow phase.
"""
