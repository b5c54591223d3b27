"""Finding the bodies near a point.

`grid` is the entry point. It sorts bodies by a `spatial_hash`, and tests them with SIMD in `disc_overlaps`.
"""
