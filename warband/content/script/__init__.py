"""The content of the script feature: a scenario's goals and cues."""
