"""The content of the crafting feature: recipes and stations."""
