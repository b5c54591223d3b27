"""Navigation turns a `Goal` into the direction to go in now.

`following` runs for every character, on all threads, and settles most by a look along a straight line. The few that
need a search are passed to `planning`, which runs on one. `leaping` takes a character over a link.
"""
