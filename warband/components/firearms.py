"""A firearm is equipment that grants `fire` and `aim`. Each bullet is an entity until it is spent."""

import math
from enum import StrEnum

from warband.ecs import Entity, Point, Vec3, component, event, f32, f64, i16, i32, u16


@component
class ShooterSettings:
    """A character's overrides of pitch and ammunition. Without this, its gun chooses both."""

    pitch: f32 = math.nan  # radians above the horizontal; NaN to aim at the chest of the first enemy ahead
    ammunition: i16 = -1  # to be fired before any other that the gun takes


@component
class ShotTimer:
    """When a character's next shot is due, exactly. It is added with its first."""

    due: f64 = 0.0


@component
class ActiveAim:
    """An active aim ability that ends when its button is released."""

    who: Entity
    ability: u16


@component
class Bullet:
    shooter: Entity
    ignored: Entity  # not to be hit: the shooter, and later whoever it last passed through
    position: Point
    direction: Vec3
    energy: f32  # joules
    range: f32  # metres that it can still fly
    damage: f32  # for each joule that it has as it hits
    energy_loss: f32  # this and the next are the shooter's attributes, as it fired
    ricochet_chance: f32
    team: i32
    gun: u16
    ammunition: u16
    has_hit: bool = False
    base_velocity: Vec3 = Vec3(0, 0, 0)  # of its shooter's platform, or the one it last hit; it flies relative to that


@event
class Fired:
    who: Entity
    gun: u16
    ammunition: u16
    position: Point
    direction: Vec3


@event
class Misfired:
    """The gun takes no ammunition that its owner has."""

    who: Entity
    gun: u16


class ImpactResult(StrEnum):
    STOPPED = "stopped"
    PENETRATED = "penetrated"
    RICOCHETED = "ricocheted"
    EXPLODED = "exploded"


@event
class Impact:
    """A bullet hit a body, or the level."""

    shooter: Entity
    victim: Entity  # 0 for the level
    position: Point
    energy: f32  # as it arrived
    fate: ImpactResult
