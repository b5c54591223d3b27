"""Local avoidance: steers a character to its `Goal`, round other bodies, by writing its stick.

`steering` has the batch passes. A few times a second they run an `update` for each character's `agent`, which chooses
a course by `velocity_sampling` alone or by the `pedestrian_model`, and slows on `stairs`.
`giving_way` deals with those who stay obstructed.
"""
