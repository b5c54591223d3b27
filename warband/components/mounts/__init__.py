"""The state and events of riding: `mount` has the mount's side, and `rider` the rider's session and requests."""
