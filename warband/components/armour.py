"""Armour is equipment that absorbs a share of each hit to the zones that it covers, and loses durability by it."""

from warband.ecs import Entity, event, f32, u16


@event
class Absorbed:
    who: Entity
    equipment: u16
    zone: u16
    amount: f32
    durability: f32  # that is left; at 0 the piece is useless
