"""The systems of the input stage."""
