"""Ways that the navmesh does not hold: through the air, under water, down from a perch, and by a platform.

A character for whom the navmesh has no answer joins a queue (`requests`), which `planning` serves within a budget.
That runs a `free_space` search, with `diving` for its ends in water, or one of `perches` or `docks`; all test the level
through `probes`. The result is an `OffMeshRoute`, for `following` and `riding`. It ends at the goal, or back on the
navmesh, where the character plans as usual.
"""
