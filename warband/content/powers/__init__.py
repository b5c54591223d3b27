"""The content of the powers feature: the parts of an ability that act on the world."""
