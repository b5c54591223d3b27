"""The content of the brains feature: state machines."""
