"""The content of the inventory feature: starting items, loot and props."""
