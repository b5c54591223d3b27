"""The systems that run a scenario's script: applying its cues when they are due, and advancing from goal to goal."""
