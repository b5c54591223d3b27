"""The content of the navigation feature: each kind's off-mesh links and headroom."""
