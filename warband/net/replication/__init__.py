"""Replication: what keeps a client's world in step with the server's.

A client is sent three things: its `predicted_state`, `views` of the entities in its `interest` set, and `events`. It
writes them into its `replica`, with `prediction` for its own entities and `interpolation` for the others.
"""
