"""What a client may do and read: the `rules`, the `handles` that keep to them, and each end of a call."""
