"""The content of the perception feature: senses, and what hides characters from them."""
