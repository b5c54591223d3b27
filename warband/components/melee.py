"""A strike is an ability that spawns a `Swing`: an entity that lasts from the press until its hit window closes."""

from warband.ecs import Entity, Point, Vec3, component, event, f32, f64, i32, u8, u16


@component
class Fighter:
    swing: Entity = 0  # the latest, which may be over
    strike_count: u16 = 0  # picks the next of the weapon's slashes


@component
class Swing:
    attacker: Entity
    target: Entity  # 0 if there was none to pick
    started_at: f64
    last_position: Point  # of the attacker, as the previous trace ended
    yaw: f32  # of the attacker then
    team: i32
    slash: i32
    ability: u16
    weapon: u16  # a row of the equipment
    aimed: bool = False  # the attacker turned to its target, and the blade keeps that yaw
    counterable: bool = False  # its target's counter window is open
    last_victim: Entity = 0


@component
class SwingVictim:
    """A node of a swing's linked list of victims, so that none is hit twice. It is despawned with the swing."""

    swing: Entity
    victim: Entity
    previous: Entity  # the swing's previous `SwingVictim`, or 0


@event
class StrikeStarted:
    """A strike began."""

    who: Entity
    target: Entity
    ability: u16
    weapon: u16
    lunge: Vec3  # how far it will carry the attacker, walls aside
    yaw: f32
    aimed: bool
    finisher: bool = False


@event
class BladeHit:
    """A swing's blade hit this victim."""

    swing: Entity
    victim: Entity


@event
class Whiffed:
    """A hit window closed with no hit, or a counter met no attack."""

    who: Entity
    into_tick: f32 = 0.0  # seconds


@event
class CounterWindow:
    """An attacker's wind-up opened its target's chance to counter, or that chance is over."""

    who: Entity
    attacker: Entity
    open: bool


@event
class Countered:
    who: Entity
    attacker: Entity


@event
class FlowChanged:
    who: Entity
    flow: f32
    tier: u8
