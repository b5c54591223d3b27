"""What abilities ask of the movement stage in common: jumping, and stopping the motion of one that is cancelled."""

from warband.components.abilities import AbilityEnded, AbilityStarted, Jumped
from warband.components.body import Body
from warband.components.movement import Launch, StopMotion
from warband.components.neighbours import Neighbours
from warband.components.tags import Tag
from warband.content.movement import MovementTable
from warband.content.rule_table.table import RuleTable
from warband.ecs import Entity, Lookup, Writer, bundle, f32, jit, system

FIRST_MOTION_KEY = 1 << 20  # well clear of the keys that other systems might choose


@jit
def motion_key(ability: int) -> int:
    """Root motion that is started with this key stops when the ability is cancelled."""
    return FIRST_MOTION_KEY + ability


@system
def stop_cancelled_motion(ended: AbilityEnded, stops: Writer[StopMotion]) -> None:
    if ended.cancelled:
        stops.send(StopMotion(ended.who, motion_key(ended.ability)))


@bundle
class JumpAccess:
    neighbours: Neighbours
    launches: Writer[Launch]
    jumps: Writer[Jumped]


@jit
def set_upward_speed(jump_access: JumpAccess, who: Entity, speed: f32) -> None:
    """Set it relative to the platform that the body stands on, or has left."""
    frame = jump_access.neighbours.frames.of(who)
    rise = speed + frame.inherited_velocity().dot(frame.up)
    jump_access.launches.send(Launch(who, frame.up * rise, set_vertical=True))


@system
def jump(
    started: AbilityStarted,
    rules: RuleTable,
    movement_table: MovementTable,
    bodies: Lookup[Body],
    jump_access: JumpAccess,
) -> None:
    if rules.ability_has_tag(started.ability, Tag.ABILITY_JUMP) and started.who in bodies:
        set_upward_speed(jump_access, started.who, movement_table.kinds[bodies[started.who].kind].jump_speed)
        jump_access.jumps.send(Jumped(started.who))
