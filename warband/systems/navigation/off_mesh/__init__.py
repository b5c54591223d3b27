"""Ways that the navmesh does not hold: through the air, under water, down from a perch, by platforms and across decks.

A character for whom the navmesh has no answer joins a queue (`requests`), which `planning` serves within a budget.
That tries each of its `media`: a `free_space` search, with `diving` for its ends in water, or one of `perches` or
`rides`; all test the level through `probes`. The result is an `OffMeshRoute`, for `following` and `riding`. It ends at
the goal, or where the character plans as usual. One on a deck, or under turned gravity, has `surface_paths`.
"""
