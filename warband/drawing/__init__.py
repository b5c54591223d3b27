"""Pictures of a simulation from above, for the window, the reports and learning environments. It needs no pygame."""
