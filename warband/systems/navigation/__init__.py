"""Navigation: turns a `Goal` into the direction to go in now, which avoidance then steers along.

`route_following` runs on all threads. For most characters `route_validation` finds that a straight line will do, or
`local_path_search` finds a short way round. The few that need a large search send a request to `path_search`, which
runs on one thread. `link_traversal` takes jumps and drops.
"""
