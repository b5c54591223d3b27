"""The lease at work: a seated rider's controls go to its mount, and no further."""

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
    ride: Mut[Ride],
    intent: Mut[Intent],
    movement: Mut[Movement],
    requests: Writer[MountRequest],
) -> None:
    ride.travelled, ride.placed = False, False
    if rider.state == State.ON_FOOT:
        if ride.buffered != Ask.NONE:
            intent.press(Action.STRIKE if ride.buffered == Ask.ATTACK else Action.INTERACT)
            ride.buffered = Ask.NONE
        return
    if intent.pressed & _ACTIONS:
        requests.send(MountRequest(me, Ask.ATTACK if intent.was_pressed(Action.STRIKE) else Ask.INTERACT))
        intent.pressed ^= intent.pressed & _ACTIONS
    if ride.mount != 0:
        ride.reins = _reins_of(rider, ride, intent)
        intent.pressed ^= intent.pressed & _FOR_THE_MOUNT
        movement.mode = Mode.NONE  # whatever else has set it


@jit
def _reins_of(rider: Rider, ride: Ride, intent: Intent) -> Reins:
    toggled = ride.reins.sprint != intent.was_pressed(Action.SPRINT)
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
    rides: Lookup[Ride],
    commands: Commands,
) -> None:
    """A mount whose rider has been despawned goes too, unless it is a companion."""
    mount.corrected = movement.has_run and transform.position != movement.last_position
    if mount.rider in rides:
        mount.reins = rides[mount.rider].reins
        return
    if companion is None and (mount.rider != 0 or mount.trouble == Ask.FELL_OUT):
        commands.despawn(me)
    mount.rider, mount.reins = 0, Reins(transform.yaw)


@bundle
class _Bystanders:
    table: MountTable
    neighbours: Neighbours
    riders: Lookup[Rider]
    mounts: Lookup[Mount]
    companions: Lookup[Companion]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]


@system
def request_for_press(press: Pressed, bystanders: _Bystanders, requests: Writer[MountRequest]) -> None:
    if press.action == Action.DISMOUNT:
        requests.send(MountRequest(press.who, Ask.DISMOUNT))
    elif press.action == Action.MOUNT:
        standing = _nearest_stray(bystanders, press.who)
        requests.send(MountRequest(press.who, Ask.MOUNT if standing else Ask.SUMMON, target=standing))


@jit
def _nearest_stray(bystanders: _Bystanders, who: Entity) -> Entity:
    """A standing mount of its team within reach that nobody owns."""
    grid, foot, body = bystanders.neighbours.grid, bystanders.transforms[who].position, bystanders.bodies[who]
    found, least = 0, bystanders.table.reach
    for other in grid.near(foot, least + body.radius + grid.widest):
        mount, gap = other.entity, (other.position - foot).length() - body.radius - other.radius
        nearer = gap < least or (gap == least and mount < found)
        if nearer and other.alive and other.team == body.team and mount in bystanders.mounts:
            owned = mount in bystanders.companions and bystanders.companions[mount].owner != 0
            if bystanders.mounts[mount].rider == 0 and not owned:
                found, least = mount, gap
    return found
