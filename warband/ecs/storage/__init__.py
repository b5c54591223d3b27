"""Storage: the memory behind a world's entities, archetype tables, resources and event channels.

`world_storage` ties the entities and tables together, and `directory` is the same as compiled code sees it.
"""
