"""Sensors: these systems record what has happened to riders and mounts, and send requests to the lifecycle."""

from warband.components.abilities import Pressed
from warband.components.body import Body, Transform
from warband.components.effects import TIME_EPSILON, ApplyEffect, Effect, Inputs
from warband.components.intent import Action
from warband.components.life import Damaged, Respawned
from warband.components.mounts.mount import AquaticMount, Companion, Gait, Mount, MountEnvironment, RequestKind
from warband.components.mounts.rider import MountRequest, Rider, RideSession, SessionState, SessionTimedOut
from warband.components.movement import Landed, Mode, Movement, Placed
from warband.components.neighbours import Neighbours
from warband.components.tags import Tag, TagChanged
from warband.components.terrain import Terrain
from warband.content.mounts.schema import MovementContract
from warband.content.mounts.table import GaitRule, MountRule, MountTable
from warband.ecs import Entity, Lookup, Mut, Reader, Time, Vec3, Writer, bundle, code_of, f32, jit, system
from warband.spatial import Capsule
from warband.systems.mounts.placement import sample_environment
from warband.systems.movement.swimming_and_flying import SWIM_START_IMMERSION

_SAFE_POSITION_SPACING = 2.0  # metres
_BEACHED_SECONDS = 3.0  # out of the water: longer than a leap lasts


@system
def detect_combat(damaged: Damaged, table: MountTable, riders: Lookup[Mut[Rider]], time: Time) -> None:
    ends_at = time.seconds + table.calm_time - TIME_EPSILON
    if damaged.victim in riders:
        riders[damaged.victim].combat_ends_at = ends_at
    if damaged.source in riders:
        riders[damaged.source].combat_ends_at = ends_at


@system
def leave_combat_on_respawn(respawned: Respawned, riders: Lookup[Mut[Rider]]) -> None:
    if respawned.who in riders:
        riders[respawned.who].combat_ends_at = 0.0


@bundle
class DetectTravelParams:
    placements: Reader[Placed]
    respawns: Reader[Respawned]
    table: MountTable
    sessions: Lookup[Mut[RideSession]]
    mounts: Lookup[Mut[Mount]]


@system
def detect_travel(params: DetectTravelParams) -> None:
    sessions = params.sessions
    mounts = params.mounts
    for respawned in params.respawns:
        if respawned.who in sessions:
            sessions[respawned.who].travelled = True
    for placed in params.placements:
        if placed.fits and placed.who in sessions:
            sessions[placed.who].travelled = True
            sessions[placed.who].placed = True
        elif placed.fits and placed.who in mounts and mounts[placed.who].rider in sessions:
            mount = mounts[placed.who]
            sessions[mount.rider].travelled |= (placed.position - mount.seat).length() > params.table.travel_distance
            mount.flying = False  # so that its sudden stop is no crash


@system
def restore_mounted_effect(changed: TagChanged, sessions: Lookup[RideSession], effects: Writer[ApplyEffect]) -> None:
    """Apply the mounted effect again if something else removed it. Only the lifecycle ends a ride."""
    if changed.tag == Tag.MOUNTED and not changed.held and changed.who in sessions and sessions[changed.who].mount != 0:
        effects.send(ApplyEffect(changed.who, Effect.MOUNTED))


@system
def apply_hard_landing_damage(
    landed: Landed, table: MountTable, mounts: Lookup[Mount], bodies: Lookup[Body], effects: Writer[ApplyEffect]
) -> None:
    if landed.who in mounts and mounts[landed.who].rider != 0:
        landing = table.rule_of(bodies[landed.who].kind).hard_landing
        damage = (landed.speed - landing.safe_speed) * landing.per_speed
        if damage > 0:
            effects.send(ApplyEffect(mounts[landed.who].rider, Effect.DAMAGE, inputs=Inputs(damage)))


@bundle
class UpdateMountStateParams:
    table: MountTable
    terrain: Terrain
    neighbours: Neighbours
    effects: Writer[ApplyEffect]
    time: Time


@system
def update_mount_state(
    me: Entity,
    mount: Mut[Mount],
    transform: Transform,
    body: Body,
    movement: Movement,
    aquatic: AquaticMount | None,
    params: UpdateMountStateParams,
) -> None:
    """Record a mount's state after the movement stage: its seat, gait, surroundings and any forced exit."""
    table = params.table
    terrain = params.terrain
    foot = transform.position
    rule = table.rule_of(body.kind)
    if len(table.volumes) > 0:
        mount.environment = sample_environment(table, terrain, Capsule(foot, body.radius, body.height))
    if foot.z < terrain.kill_height:
        mount.forced_exit = RequestKind.FELL_OUT
    else:
        mount.forced_exit = _find_forced_exit(rule, body, movement, mount.environment)
    frame = params.neighbours.frames.of(me)
    if frame.up.z != 1:  # riding needs ordinary gravity
        mount.forced_exit = RequestKind.FORCED
    if aquatic is not None and (aquatic.dry_for > _BEACHED_SECONDS or movement.mode == Mode.WALKING):
        mount.forced_exit = RequestKind.BEACHED if mount.forced_exit == RequestKind.NONE else mount.forced_exit
    if mount.flying and _has_crashed(rule, mount, movement.velocity + frame.velocity - frame.inherited_velocity()):
        mount.forced_exit = RequestKind.CRASH
        params.effects.send(ApplyEffect(mount.rider, Effect.DAMAGE, inputs=Inputs(rule.flying.crash_damage)))
    mount.seat = foot + rule.seat_offset(transform.yaw)
    mount.yaw = transform.yaw
    mount.velocity = movement.velocity - frame.inherited_velocity()
    mount.flying = movement.mode == Mode.FLYING
    _update_gait(mount, rule, params.time.dt, grounded=movement.mode == Mode.WALKING or movement.mode == Mode.FALLING)
    if (
        movement.mode == Mode.WALKING
        and (foot - mount.recent_safe_position).length_squared() > _SAFE_POSITION_SPACING**2
    ):
        mount.last_safe_position = mount.recent_safe_position
        mount.recent_safe_position = foot


@jit
def _find_forced_exit(rule: MountRule, body: Body, movement: Movement, environment: MountEnvironment) -> RequestKind:
    if not body.alive:
        return RequestKind.MOUNT_LOST
    if environment.force_dismount:
        return RequestKind.ZONE
    if environment.depth > SWIM_START_IMMERSION * rule.height and rule.contract != MovementContract.AQUATIC:
        return RequestKind.DEEP_WATER
    return RequestKind.NONE if movement.steering else RequestKind.CROWD_CONTROL


@jit
def _has_crashed(rule: MountRule, mount: Mount, velocity: Vec3) -> bool:
    """Whether it flew into a wall or a body. Coming down too fast is a hard landing instead."""
    lost = mount.velocity.flat().length() - velocity.flat().length()
    return lost > rule.flying.crash_speed and mount.rider != 0 and not mount.corrected


@jit
def _update_gait(mount: Mut[Mount], rule: MountRule, dt: f32, grounded: bool) -> None:
    """Update the gait, with hysteresis, and advance the phase of the stride."""
    speed = mount.velocity.flat().length() if grounded else (mount.velocity - mount.environment.current).length()
    gaits = rule.gaits
    fraction = speed / rule.top_speed
    rising = _gait_at(gaits, fraction)
    falling = _gait_at(gaits, fraction * (1 + gaits.hysteresis))
    if code_of(rising) > code_of(mount.gait):
        mount.gait = rising
    elif code_of(falling) < code_of(mount.gait):
        mount.gait = falling
    if mount.gait != Gait.IDLE:
        stride = gaits.sprint_stride if mount.gait == Gait.SPRINT else gaits.run_stride
        phase = mount.phase + speed * dt / (gaits.walk_stride if mount.gait == Gait.WALK else stride)
        mount.phase = phase - f32(int(phase))


@jit
def _gait_at(gaits: GaitRule, fraction: f32) -> Gait:
    if fraction >= gaits.run_from:
        return Gait.SPRINT if fraction >= gaits.sprint_from else Gait.RUN
    return Gait.WALK if fraction >= gaits.walk_from else Gait.IDLE


@bundle
class UpdateRidersParams:
    mounts: Lookup[Mount]
    neighbours: Neighbours
    requests: Writer[MountRequest]
    time_outs: Writer[SessionTimedOut]
    time: Time


@system
def update_riders(
    me: Entity,
    rider: Rider,
    session: Mut[RideSession],
    transform: Mut[Transform],
    movement: Mut[Movement],
    body: Body,
    params: UpdateRidersParams,
) -> None:
    """Keep a rider on its seat, and tell the lifecycle of anything that ends its session or its state."""
    cause = RequestKind.NONE if movement.steering else RequestKind.CROWD_CONTROL
    frames = params.neighbours.frames
    if session.mount != 0 and frames.up_of(me).z != 1:
        cause = RequestKind.FORCED
    if session.mount in params.mounts:
        mount = params.mounts[session.mount]
        if not session.placed:
            transform.position = mount.seat
            transform.yaw = mount.yaw
            movement.velocity = mount.velocity + frames.of(session.mount).inherited_velocity()
        session.corrections += int(mount.corrected)
        cause = cause if mount.forced_exit == RequestKind.NONE else mount.forced_exit
    elif session.mount != 0:
        cause = RequestKind.MOUNT_LOST
    if not body.alive or session.travelled:
        cause = RequestKind.TRAVEL if body.alive else RequestKind.DEATH
    if cause != RequestKind.NONE and rider.state != SessionState.ON_FOOT and rider.state != SessionState.RECOVERING:
        params.requests.send(MountRequest(me, cause))
    if params.time.seconds >= session.times_out_at:
        params.time_outs.send(SessionTimedOut(me, rider.revision))


@bundle
class SendMountRequestForPressParams:
    table: MountTable
    neighbours: Neighbours
    riders: Lookup[Rider]
    mounts: Lookup[Mount]
    companions: Lookup[Companion]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]


@system
def send_mount_request_for_press(
    press: Pressed, params: SendMountRequestForPressParams, requests: Writer[MountRequest]
) -> None:
    if press.action == Action.DISMOUNT:
        requests.send(MountRequest(press.who, RequestKind.DISMOUNT))
    elif press.action == Action.MOUNT:
        standing = _nearest_free_mount(params, press.who)
        requests.send(MountRequest(press.who, RequestKind.MOUNT if standing else RequestKind.SUMMON, target=standing))


@jit
def _nearest_free_mount(params: SendMountRequestForPressParams, who: Entity) -> Entity:
    """The nearest unowned, unridden mount of the character's team within reach, or 0."""
    grid = params.neighbours.grid
    foot = params.transforms[who].position
    body = params.bodies[who]
    found = 0
    nearest = params.table.reach
    for other in grid.near(foot, nearest + body.radius + grid.max_radius):
        mount = other.entity
        gap = (other.position - foot).length() - body.radius - other.radius
        nearer = gap < nearest or (gap == nearest and mount < found)
        if nearer and other.alive and other.team == body.team and mount in params.mounts:
            owned = mount in params.companions and params.companions[mount].owner != 0
            if params.mounts[mount].rider == 0 and not owned:
                found = mount
                nearest = gap
    return found
