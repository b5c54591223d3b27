"""What the peers of a family are given, so that all do the same work."""
