"""A mount is a moving body of its own. Whoever holds its control lease, a rider or its AI, sets its controls.

It has one of `GroundMount`, `FlyingMount` and `AquaticMount`, which selects its movement contract.
Its profile decides whether it also has `Companion`, and `Temper` with that.
"""

from enum import StrEnum

from warband.ecs import Entity, Point, Vec3, component, event, f32, f64, jit, struct, u8, u16, u64

NO_SKIN = 0xFFFF


class RequestKind(StrEnum):
    """What a request asks for. Those after `forced` are the world's own causes of a forced exit."""

    NONE = "none"
    SUMMON = "summon"
    MOUNT = "mount"
    DISMOUNT = "dismount"
    DISMISS = "dismiss"
    ATTACK = "attack"
    INTERACT = "interact"
    FORCED = "forced"
    ZONE = "zone"
    DEEP_WATER = "deep_water"
    CROWD_CONTROL = "crowd_control"
    CRASH = "crash"
    BEACHED = "beached"
    FELL_OUT = "fell_out"
    MOUNT_LOST = "mount_lost"
    DEATH = "death"
    TRAVEL = "travel"


class Gait(StrEnum):
    IDLE = "idle"
    WALK = "walk"
    RUN = "run"
    SPRINT = "sprint"


@struct
class MountControls:
    """A mount's control input for this tick."""

    yaw: f32 = 0.0  # the direction to turn to
    throttle: f32 = 0.0  # the fraction of its speed to move at
    climb: f32 = 0.0  # from -1 to 1, in the air and in water
    sprint: bool = False
    jump: bool = False
    speed_scale: f32 = 1.0  # times its speeds
    turn_scale: f32 = 1.0  # times its rates of turning


@struct
class MountEnvironment:
    """The zones, water depth and current at a place, from the level's volumes."""

    no_summon: bool = False
    force_dismount: bool = False
    no_fly: bool = False
    depth: f32 = 0.0  # of the water over a body's lowest point
    current: Vec3 = Vec3(0, 0, 0)


@component
class Mount:
    rider: Entity = 0  # who holds its lease
    claimant: Entity = 0  # who last asked for it; that counts only while the request is pending
    controls: MountControls = MountControls()
    skin: u16 = NO_SKIN
    corrected: bool = False  # something other than movement moved it just before this tick
    # As the movement stage left it:
    flying: bool = False
    gait: Gait = Gait.IDLE
    forced_exit: RequestKind = RequestKind.NONE  # the forced exit that its situation calls for
    phase: f32 = 0.0  # how far it is through its stride, from 0 to 1
    yaw: f32 = 0.0
    velocity: Vec3 = Vec3(0, 0, 0)  # relative to the platform that it stands on, or has jumped from
    seat: Point = Point(0, 0, 0)
    environment: MountEnvironment = MountEnvironment()
    recent_safe_position: Point = Point(0, 0, 0)  # a place where it lately stood on dry floor
    last_safe_position: Point = Point(0, 0, 0)  # and the one before that


@component
class HeadroomCache:
    """A cached segment of a mount's path that is known to have room for its envelope."""

    start: Point = Point(0, 0, -1e30)
    segment: Vec3 = Vec3(0, 0, 0)


@component
class GroundMount:
    """The state of the ground contract."""

    jump_buffer_left: f32 = -1.0  # seconds for which a press of jump still counts
    coyote_time_left: f32 = -1.0  # seconds for which it can still jump, though it has left the floor


@component
class FlyingMount:
    """The state of the flying contract."""

    falling_for: f32 = 0.0  # seconds


@component
class AquaticMount:
    """The state of the aquatic contract."""

    dry_for: f32 = 0.0  # seconds since it last swam


class CompanionOrder(StrEnum):
    FOLLOW = "follow"
    WAIT = "wait"


@component
class Companion:
    """A mount that persists between rides, and follows its owner."""

    owner: Entity = 0
    identity: u64 = 0
    record: u8 = 0  # its row in the owner's `OwnedMounts`
    order: CompanionOrder = CompanionOrder.FOLLOW
    stuck_for: f32 = 0.0  # seconds for which it has followed without getting any nearer
    best_distance: f32 = 0.0  # metres that it had left to go when it last made progress


class BalkReason(StrEnum):
    """Why an animal will not do as it is asked."""

    NONE = "none"
    CLIFF = "cliff"
    FIGHT = "fight"
    EXHAUSTED = "exhausted"
    AFRAID = "afraid"
    LAME = "lame"


@component
class Temper:
    """The condition of a `deep_animal`. The four numbers run from 0 to 1."""

    stamina: f32 = 1.0
    fear: f32 = 0.0
    bond: f64 = 0.0  # it and `injury` change by too little in a tick for 32 bits
    injury: f64 = 0.0
    exhausted: bool = False
    balk: BalkReason = BalkReason.NONE  # on this tick

    @jit
    def is_afraid(self, courage: f32) -> bool:
        """A full bond makes up half of the courage that it lacks."""
        return self.fear > courage + (1 - courage) * 0.5 * self.bond


@event
class Balked:
    """An animal has begun to refuse something."""

    mount: Entity
    rider: Entity
    reason: BalkReason
