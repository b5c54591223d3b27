"""Loading content: reading the files, merging them in layers, and validating the result against the schema."""
