"""The built-in systems: a module or package for each feature, and a few shared modules. `order` lists the tick."""
