"""Navigation: turns a `Goal` into the direction to go in now, which avoidance then steers along.

`route_following` runs for each character, with `route_validation`, `link_traversal` and `flight`. For most, a straight
line will do. The others join the `path_queue`, whose workers run a `path_search` for each, or read one of the
`flow_fields`, and `search_results` hands out the corridors. `link_queue` has characters take turns at a jump, and
`stalls` deals with those who make no progress. `off_mesh` has the ways that the navmesh does not hold. One who has
its own gravity goes `straight`, as does one whose goal is on the same one of the `decks`.
"""
