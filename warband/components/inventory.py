"""The events that move items in and out of inventories, and the state of thrown props."""

from warband.ecs import Entity, Vec3, component, event, i32, resource, u16, u32
from warband.spatial import NeighbourGrid


@event
class GiveItems:
    """Put items in an inventory. What does not fit falls at the character's feet."""

    who: Entity
    item: u16
    count: u32


@event
class DropItems:
    """Drop items from an inventory at the character's feet: this many, or all that it has if those are fewer."""

    who: Entity
    item: u16
    count: u32


@event
class Looted:
    who: Entity
    what: u16  # an item; NumPy's records have an `item` of their own
    count: u32


@event
class Thrown:
    who: Entity
    prop: Entity


@component
class PropFlight:
    """The motion of a thrown prop, until it comes to rest."""

    thrower: Entity
    velocity: Vec3
    team: i32
    harmful: bool = True  # until it first hits something
    up: Vec3 = Vec3(0, 0, 1)  # its thrower's: it falls as that one would


@resource(scratch=True)
class GroundItemGrid:
    """A neighbour grid of loot and props, built only on ticks when somebody gathers or throws."""

    grid: NeighbourGrid = NeighbourGrid()
    is_needed: bool = False
