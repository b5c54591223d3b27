"""Navigation turns a `Goal` into the direction to go in now.

`following` runs for every character, on all threads, and settles most by a look along a straight line, or else by
one of the `detours`. It then has avoidance work the stick. The few that need a large search are passed to `planning`,
which runs on one thread. `leaping` takes a character over a link.
"""
