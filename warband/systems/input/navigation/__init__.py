"""Navigation turns a `Goal` into the direction to go in now, and has avoidance work the stick.

`following` runs on all threads. It settles most characters by `checking` along a straight line, or else by one of the
`detours`. The few that need a large search are passed to `planning`, which runs on one. `leaping` takes a link.
"""
