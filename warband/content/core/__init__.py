"""The content of the core feature: kinds."""
