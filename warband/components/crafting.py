"""Crafting turns items into others, by a recipe: wholly, or not at all."""

from enum import StrEnum

from warband.ecs import Entity, Point, component, event, resource, u16
from warband.spatial import NeighbourGrid


class CraftRefusal(StrEnum):
    """Why nothing was made. The first that applies is given."""

    NONE = "none"
    DEAD = "dead"
    MISSING_TAG = "missing_tag"
    STATION = "station"
    INGREDIENTS = "ingredients"
    FULL = "full"


@component
class Station:
    position: Point
    station: u16  # a row of `[stations]`
    rides: bool = True  # it lies on a platform, or is too new to know


@event
class Craft:
    """Make a recipe once. `Crafted` answers."""

    who: Entity
    recipe: u16


@event
class Crafted:
    who: Entity
    recipe: u16
    reason: CraftRefusal


@resource(scratch=True)
class StationGrid:
    """A neighbour grid of the stations, built only on ticks when somebody crafts."""

    grid: NeighbourGrid = NeighbourGrid()
