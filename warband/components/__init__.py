"""Components, events and resources: data only. Features meet here, and never import one another."""
