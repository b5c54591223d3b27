"""The simulation: a world, a level, content and the features that act on them, stepped together."""
