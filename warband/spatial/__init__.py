"""Levels and spatial queries: collision, the baked floor, the neighbour grid and navigation meshes.

`Level` is the entry point. `formats` reads its file, `mesh` cleans the triangles, and `collision`, `floor` and
`navigation` build the structures that kernels query. Nothing here knows the ECS: a body's size is an argument.
"""

from warband.spatial.battlefield import battlefield
from warband.spatial.collision.boxes import capsule_gap, sweep_box_at_capsule
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Box, Capsule, Contact
from warband.spatial.level import Level
from warband.spatial.neighbours.grid import Neighbour, NeighbourGrid
from warband.spatial.neighbours.pairs import neighbour_pairs
from warband.spatial.platforms import Platform
from warband.spatial.report import LevelReport
from warband.spatial.volumes import Volume, VolumeKind

__all__ = [
    "Box",
    "Capsule",
    "Contact",
    "Geometry",
    "Level",
    "LevelReport",
    "Neighbour",
    "NeighbourGrid",
    "Platform",
    "Volume",
    "VolumeKind",
    "battlefield",
    "capsule_gap",
    "neighbour_pairs",
    "sweep_box_at_capsule",
]
