"""Mounts: a rider's input goes to its mount in the abilities stage, and sessions change in the mount lease stage.

`lifecycle` runs the state machine of `transitions`, whose steps are in `mounting`, `dismounting` and `summoning`.
"""
