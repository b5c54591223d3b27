"""The window of `warband play`. `relief` and `tree_layout` serve reports too, and need no pygame."""
