"""The content of the firearms feature: guns and ammunition."""
