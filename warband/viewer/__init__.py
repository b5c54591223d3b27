"""The window of `warband play`. `render` and `tree_layout` serve reports too, and need no pygame."""
