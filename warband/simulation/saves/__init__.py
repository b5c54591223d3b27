"""Saves and recordings: the files that hold a simulation. docs/saves.md describes their format.

A file is made of chunks (`container`), which hold the `setup` and `patches` of serialised state. `saving` and `loading`
use one; `recording` and `replaying` use a `journal` of them. `renames`, `conversion` and `upgrading` bring an old file
up to the present classes, features and content.
"""
