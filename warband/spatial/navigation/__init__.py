"""Navigation meshes: where an agent of one size can walk in a level, and paths between those places.

`bake` builds a `navmesh`, and `graph` the waypoints on it. `search` runs A* over those, and `string_pulling` turns the
result into corners. `goal_location` finds the point of the navmesh that a goal stands for.
"""
