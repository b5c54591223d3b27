"""The input stage: brains choose goals and press buttons, and avoidance turns each goal into the stick."""
