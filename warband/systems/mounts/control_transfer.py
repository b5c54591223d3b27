"""Control transfer: a seated rider's input goes to its mount, and is not acted on by the rider."""

from warband.components.body import Transform
from warband.components.intent import Action, Intent
from warband.components.mounts.mount import Companion, Mount, MountControls, RequestKind
from warband.components.mounts.rider import MountRequest, Rider, RideSession, SessionState
from warband.components.movement import Mode, Movement
from warband.ecs import Commands, Entity, Lookup, Mut, Vec3, Writer, clamp, f32, jit, system, yaw_of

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
        ask = RequestKind.ATTACK if intent.was_pressed(Action.STRIKE) else RequestKind.INTERACT
        requests.send(MountRequest(me, ask))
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
