"""The mount stage, and the systems that pass a rider's controls to its mount."""
