"""The content of the mobility feature: the modules that grant a dash and a double jump."""
