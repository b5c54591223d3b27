"""Hits, damage, death and respawn."""

from typing import Annotated

from warband.ecs import EMPTY, Array, Buffer, Entity, Point, component, event, f32, f64, i32, resource, struct, u16, u32

__all__ = ["Damaged", "Hit", "Kill", "Respawn", "Respawned", "SpawnCharacter", "Summoned"]

MAX_ARMOUR_SLOTS = 12


@component
class Life:
    home: Point = Point(0, 0, 0)  # where the character was spawned
    home_yaw: f32 = 0.0
    deaths: u32 = 0
    home_rides: bool = True  # its home is on a platform, or is too new to know


@event
class Spawned:
    """Send this for a new character whose kind or equipment has `effects`, to start them."""

    who: Entity
    health: f32 = 1.0  # the fraction of its maximum that it has once they have started


@event
class SpawnCharacter:
    """Spawn a character as this tick ends, just as `Simulation.spawn` does. `Summoned` follows, with its id."""

    kind: int  # its code
    position: Point
    yaw: f32 = 0.0
    team: i32 = 0
    brain: int = -1  # its code, or -1 for none
    summoner: Entity = 0  # any entity, to be named in `Summoned`


@event
class Summoned:
    """A system has spawned this character. Features set what differs from one to the next."""

    who: Entity
    summoner: Entity


@event
class Hit:
    """A weapon reached its victim. `Damaged` follows, with what got through."""

    attacker: Entity
    victim: Entity
    position: Point
    amount: f32


@event
class IncomingHit:
    """A hit on a character that is `Armoured`. Armour applies the effect, with the part of `amount` that passes it."""

    attacker: Entity
    victim: Entity
    position: Point
    amount: f32
    effect: u16
    calibre: f32 = 0.0  # mm; 0 for what is no bullet


@component
class Armoured:
    """A character that wears armour, or has worn it."""

    durability_lost: Annotated[Array[f32], MAX_ARMOUR_SLOTS] = EMPTY  # by the piece in each slot


@event
class Damaged:
    victim: Entity
    source: Entity  # 0 if nobody dealt it
    amount: f32  # the health lost
    damage_type: u16 = 0


@event
class Kill:
    """Sent once for each death, however many hits land on that tick."""

    killer: Entity  # 0 if nobody did it
    victim: Entity


@event
class Respawn:
    """Reset a character, dead or alive, to the starting state of its kind, at this place or else at its home."""

    who: Entity
    position: Point = Point(0, 0, 0)
    yaw: f32 = 0.0
    at_home: bool = False


@event
class Respawned:
    who: Entity


@struct
class PendingRespawn:
    who: Entity
    respawns_at: f64
    death_number: u32  # which of its deaths this is: the entry is void once the character has respawned some other way


@resource
class RespawnQueue:
    """The dead characters that are waiting for their respawn delay to pass."""

    entries: Buffer[PendingRespawn] = EMPTY
