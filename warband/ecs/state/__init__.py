"""A world's state as a whole: snapshots, checksums, serialisation, tracking and validation.

`capture` is the one walk of the state, which the first three share.
"""
