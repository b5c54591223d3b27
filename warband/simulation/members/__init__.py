"""What the members of `Character` and `Crowd` are built from. Each feature defines its own, in its `members.py`."""
