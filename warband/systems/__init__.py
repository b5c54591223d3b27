"""The built-in systems, a folder for each stage of the tick. `order` lists them all."""
