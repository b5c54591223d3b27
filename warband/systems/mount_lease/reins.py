"""Control transfer: a seated rider's input goes to its mount, and is not acted on by the rider."""

from warband.components.abilities import Pressed
from warband.components.body import Body, Transform
from warband.components.intent import Action, Intent
from warband.components.mounts import Ask, Companion, Mount, Reins
from warband.components.movement import Mode, Movement
from warband.components.neighbours import Neighbours
from warband.components.riders import MountRequest, Ride, Rider, State
from warband.content.mount_table import MountTable
from warband.ecs import Commands, Entity, Lookup, Mut, Vec3, Writer, bundle, clamp, f32, jit, system, yaw_of

_ACTIONS = 1 << Action.STRIKE | 1 << Action.INTERACT
_FOR_THE_MOUNT = 1 << Action.JUMP | 1 << Action.SPRINT


@system
def take_reins(
    me: Entity,
    rider: Rider,
    session: Mut[Ride],
    intent: Mut[Intent],
    movement: Mut[Movement],
    requests: Writer[MountRequest],
) -> None:
    session.travelled = False
    session.placed = False
    if rider.state == State.ON_FOOT:
        if session.buffered != Ask.NONE:
            intent.press(Action.STRIKE if session.buffered == Ask.ATTACK else Action.INTERACT)
            session.buffered = Ask.NONE
        return
    if intent.pressed & _ACTIONS:
        requests.send(MountRequest(me, Ask.ATTACK if intent.was_pressed(Action.STRIKE) else Ask.INTERACT))
        intent.pressed ^= intent.pressed & _ACTIONS
    if session.mount != 0:
        session.reins = _mount_input(rider, session, intent)
        intent.pressed ^= intent.pressed & _FOR_THE_MOUNT
        movement.mode = Mode.NONE  # whatever else has set it


@jit
def _mount_input(rider: Rider, session: Ride, intent: Intent) -> Reins:
    toggled = session.reins.sprint != intent.was_pressed(Action.SPRINT)
    sprint = toggled if rider.sprint_toggles else intent.is_held(Action.SPRINT)
    if rider.state == State.DISMOUNT_PENDING:
        return Reins(sprint=sprint, agility=f32(0))
    stick = Vec3(intent.forward, -intent.right, 0)
    yaw = intent.yaw if stick.y == 0 and stick.x >= 0 else intent.yaw + yaw_of(stick)
    return Reins(yaw, min(stick.length(), 1.0), clamp(intent.up, -1, 1), sprint, intent.was_pressed(Action.JUMP))


@system
def hand_over(
    me: Entity,
    mount: Mut[Mount],
    transform: Transform,
    movement: Movement,
    companion: Companion | None,
    sessions: Lookup[Ride],
    commands: Commands,
) -> None:
    """Give a mount its rider's input. Despawn one whose rider has been despawned, unless it is a companion."""
    mount.corrected = movement.has_run and transform.position != movement.last_position
    if mount.rider in sessions:
        mount.reins = sessions[mount.rider].reins
        return
    if companion is None and (mount.rider != 0 or mount.trouble == Ask.FELL_OUT):
        commands.despawn(me)
    mount.rider = 0
    mount.reins = Reins(transform.yaw)


@bundle
class RequestForPressParams:
    table: MountTable
    neighbours: Neighbours
    riders: Lookup[Rider]
    mounts: Lookup[Mount]
    companions: Lookup[Companion]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]


@system
def request_for_press(press: Pressed, params: RequestForPressParams, requests: Writer[MountRequest]) -> None:
    if press.action == Action.DISMOUNT:
        requests.send(MountRequest(press.who, Ask.DISMOUNT))
    elif press.action == Action.MOUNT:
        standing = _nearest_free_mount(params, press.who)
        requests.send(MountRequest(press.who, Ask.MOUNT if standing else Ask.SUMMON, target=standing))


@jit
def _nearest_free_mount(params: RequestForPressParams, who: Entity) -> Entity:
    """The nearest unowned, unridden mount of the character's team within reach, or 0."""
    grid = params.neighbours.grid
    foot = params.transforms[who].position
    body = params.bodies[who]
    found, nearest = 0, params.table.reach
    for other in grid.near(foot, nearest + body.radius + grid.widest):
        mount = other.entity
        gap = (other.position - foot).length() - body.radius - other.radius
        nearer = gap < nearest or (gap == nearest and mount < found)
        if nearer and other.alive and other.team == body.team and mount in params.mounts:
            owned = mount in params.companions and params.companions[mount].owner != 0
            if params.mounts[mount].rider == 0 and not owned:
                found, nearest = mount, gap
    return found
