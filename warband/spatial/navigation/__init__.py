"""Navigation meshes: where an agent of one size can walk in a level, and paths between those places.

`bake` builds a `navmesh`. `search` runs Theta* over its polygons, and `string_pulling` turns the result into corners.
"""
