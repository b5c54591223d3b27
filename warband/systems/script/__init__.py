"""The systems that run a scenario's script: its cues, goals, arrivals and measures."""
