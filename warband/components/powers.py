"""Powers are abilities that act on the world: they push, heal, summon, gather, throw and teleport."""

from warband.ecs import Entity, Point, component, event, f64, i32, u8


@component
class SquadMember:
    """A summoned ally. It is despawned when its time is up, or when it dies."""

    summoner: Entity
    expires_at: f64


@component
class TeleportAnchors:
    """The points that a character has placed to teleport between. They are void from `expires_at` on."""

    first: Point
    second: Point
    expires_at: f64
    count: u8
    first_platform: i32 = -1  # that each lies on
    second_platform: i32 = -1


@event
class Anchored:
    who: Entity
    position: Point


@event
class Teleported:
    who: Entity
    start: Point
    position: Point
