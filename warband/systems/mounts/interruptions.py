"""Interruptions: a death or a stun lands after the mount stage, and ends a ride on that same tick."""

from warband.components.body import Body
from warband.components.effects import Effect, RemoveEffect
from warband.components.mounts.mount import RequestKind
from warband.components.mounts.rider import RideInterrupted, Rider, RideSession, SessionState
from warband.components.movement import Movement
from warband.ecs import Entity, Lookup, Writer, jit, system
from warband.systems.effects.application import remove_effect
from warband.systems.effects.runtime import Runtime


@system
def detect_interruptions(
    me: Entity,
    rider: Rider,
    session: RideSession,
    bodies: Lookup[Body],
    movements: Lookup[Movement],
    interruptions: Writer[RideInterrupted],
) -> None:
    if rider.state == SessionState.ON_FOOT or rider.state == SessionState.RECOVERING:
        return
    cause = _cause_in(bodies[me], movements[me], RequestKind.DEATH)
    if cause != RequestKind.DEATH and session.mount in bodies:
        of_mount = _cause_in(bodies[session.mount], movements[session.mount], RequestKind.MOUNT_LOST)
        cause = cause if of_mount == RequestKind.NONE else of_mount
    if cause != RequestKind.NONE:
        interruptions.send(RideInterrupted(me, cause))


@jit
def _cause_in(body: Body, movement: Movement, if_dead: RequestKind) -> RequestKind:
    if not body.alive:
        return if_dead
    return RequestKind.NONE if movement.steering else RequestKind.CROWD_CONTROL


@system
def remove_mounted_effect(interrupted: RideInterrupted, runtime: Runtime) -> None:
    """The tick's own removals are over by now."""
    remove_effect(runtime, RemoveEffect(interrupted.who, Effect.MOUNTED))
