"""The content of the mounts feature: mounts, riders, skins and currents."""
