"""The window of `warband play`. `skill_tree_layout` serves reports too, and needs no pygame."""
