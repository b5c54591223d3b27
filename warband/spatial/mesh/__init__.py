"""Triangle meshes as NumPy arrays: building, triangulating and cleaning them, and finding which side is outside."""
