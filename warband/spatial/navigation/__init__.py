"""Navigation: where a body of one size can walk in a level, and the way from one place there to another.

Baking goes `tiles`, `columns`, `patches`, `links`, and gives a `surface`. A `search` of that is pulled into `corners`.
"""
