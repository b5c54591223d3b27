"""What a rider and its mount share with other features: the motion of a platform, and whose mount it is."""

from warband.components.body import Master
from warband.components.intent import Intent
from warband.components.mounts.mount import Companion, Mount
from warband.components.mounts.rider import RideSession
from warband.components.movement import InheritedVelocity
from warband.components.neighbours import Neighbours
from warband.ecs import Commands, Entity, Mut, system


@system
def carry_riders(
    session: RideSession, inherited: Mut[InheritedVelocity], intent: Mut[Intent], neighbours: Neighbours
) -> None:
    """Give a rider the motion of its mount's platform. Its yaw steers the mount, so the platform turns that too."""
    if session.mount != 0:
        frame = neighbours.frames.of(session.mount)
        inherited.value = frame.velocity
        intent.yaw += frame.turn


@system
def record_masters(me: Entity, mount: Mount, companion: Companion, master: Master | None, commands: Commands) -> None:
    who = mount.rider if mount.rider != 0 else companion.owner
    if who != (0 if master is None else master.who):
        commands.add(me, Master(who))
