"""Control transfer: a seated rider's input goes to its mount, and is not acted on by the rider."""

from warband.components.abilities import Pressed
from warband.components.body import Body, Transform
from warband.components.intent import Action, Intent
from warband.components.mounts import Companion, Mount, MountControls, RequestKind
from warband.components.movement import Mode, Movement
from warband.components.neighbours import Neighbours
from warband.components.riders import MountRequest, Rider, RideSession, SessionState
from warband.content.mount_table import MountTable
from warband.ecs import Commands, Entity, Lookup, Mut, Vec3, Writer, bundle, clamp, f32, jit, system, yaw_of

_ON_FOOT_ACTIONS = 1 << Action.STRIKE | 1 << Action.INTERACT
_MOUNT_ACTIONS = 1 << Action.JUMP | 1 << Action.SPRINT


@system
def capture_rider_input(
    me: Entity,
    rider: Rider,
    session: Mut[RideSession],
    intent: Mut[Intent],
    movement: Mut[Movement],
    requests: Writer[MountRequest],
) -> None:
    session.travelled = False
    session.placed = False
    if rider.state == SessionState.ON_FOOT:
        if session.buffered != RequestKind.NONE:
            intent.press(Action.STRIKE if session.buffered == RequestKind.ATTACK else Action.INTERACT)
            session.buffered = RequestKind.NONE
        return
    if intent.pressed & _ON_FOOT_ACTIONS:
        requests.send(
            MountRequest(me, RequestKind.ATTACK if intent.was_pressed(Action.STRIKE) else RequestKind.INTERACT)
        )
        intent.pressed ^= intent.pressed & _ON_FOOT_ACTIONS
    if session.mount != 0:
        session.controls = _build_controls(rider, session, intent)
        intent.pressed ^= intent.pressed & _MOUNT_ACTIONS
        movement.mode = Mode.NONE  # whatever else has set it


@jit
def _build_controls(rider: Rider, session: RideSession, intent: Intent) -> MountControls:
    toggled = session.controls.sprint != intent.was_pressed(Action.SPRINT)
    sprint = toggled if rider.sprint_toggles else intent.is_held(Action.SPRINT)
    if rider.state == SessionState.DISMOUNT_PENDING:
        return MountControls(sprint=sprint, turn_scale=f32(0))
    stick = Vec3(intent.forward, -intent.right, 0)
    yaw = intent.yaw if stick.y == 0 and stick.x >= 0 else intent.yaw + yaw_of(stick)
    return MountControls(
        yaw, min(stick.length(), 1.0), clamp(intent.up, -1, 1), sprint, intent.was_pressed(Action.JUMP)
    )


@system
def transfer_controls(
    me: Entity,
    mount: Mut[Mount],
    transform: Transform,
    movement: Movement,
    companion: Companion | None,
    sessions: Lookup[RideSession],
    commands: Commands,
) -> None:
    """Give a mount its rider's input. Despawn one whose rider has been despawned, unless it is a companion."""
    mount.corrected = movement.has_run and transform.position != movement.last_position
    if mount.rider in sessions:
        mount.controls = sessions[mount.rider].controls
        return
    if companion is None and (mount.rider != 0 or mount.forced_exit == RequestKind.FELL_OUT):
        commands.despawn(me)
    mount.rider = 0
    mount.controls = MountControls(transform.yaw)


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
    found, nearest = 0, params.table.reach
    for other in grid.near(foot, nearest + body.radius + grid.max_radius):
        mount = other.entity
        gap = (other.position - foot).length() - body.radius - other.radius
        nearer = gap < nearest or (gap == nearest and mount < found)
        if nearer and other.alive and other.team == body.team and mount in params.mounts:
            owned = mount in params.companions and params.companions[mount].owner != 0
            if params.mounts[mount].rider == 0 and not owned:
                found, nearest = mount, gap
    return found
