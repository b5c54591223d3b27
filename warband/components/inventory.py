"""Items changing hands, and props in flight."""

from warband.ecs import Entity, Vec3, component, event, i32, resource, u16, u32
from warband.spatial import NeighbourGrid


@event
class Give:
    """Put items in an inventory. What does not fit falls at the character's feet."""

    who: Entity
    item: u16
    count: u32


@event
class Drop:
    """Lay items from an inventory at the character's feet: this many, or all that it has if those are fewer."""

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
class Flight:
    """Of a prop, from its throw until it lies still."""

    thrower: Entity
    velocity: Vec3
    team: i32
    harmful: bool = True  # until it first hits something


@resource(scratch=True)
class Litter:
    """The loot and the props that lie still, filed by position on those ticks when somebody reaches for any."""

    grid: NeighbourGrid = NeighbourGrid()
    wanted: bool = False
