"""What Python does for riders and mounts between ticks: reading sessions, keeping records, diagnosis and checks."""
