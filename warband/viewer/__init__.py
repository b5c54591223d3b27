"""The window of `warband play`. `level_map` and `skill_tree_layout` serve reports too, and need no pygame."""
