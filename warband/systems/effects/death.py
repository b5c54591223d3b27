"""Fall damage, death by leaving the level, and what follows any death: stopping, and the timed respawn."""

from warband.components.body import Body
from warband.components.effects import NEVER, TIME_EPSILON, ApplyEffect, Effect, Inputs
from warband.components.frames import horizontal_part
from warband.components.life import Kill, Life, PendingRespawn, Respawn, RespawnQueue
from warband.components.movement import FellOut, Landed, Launch, StopMotion
from warband.components.neighbours import Neighbours
from warband.components.terrain import Terrain
from warband.content.rule_table.table import RuleTable
from warband.ecs import Lookup, Mut, Time, Writer, bundle, jit, system
from warband.systems.clock import end_of_tick
from warband.systems.effects.aggregation import recompute
from warband.systems.effects.runtime import Runtime, kill_character
from warband.systems.platform_riding import carry_item, has_platforms


@system
def apply_fall_damage(landed: Landed, rules: RuleTable, bodies: Lookup[Body], effects: Writer[ApplyEffect]) -> None:
    if landed.who in bodies:
        kind = rules.kinds[bodies[landed.who].kind]
        damage = (landed.speed - kind.safe_fall_speed) * kind.fall_damage
        if damage > 0:
            effects.send(ApplyEffect(landed.who, Effect.DAMAGE, inputs=Inputs(damage)))


@system
def kill_out_of_bounds(fell: FellOut, runtime: Runtime) -> None:
    """Kill a character that fell out of the level. No armour or immunity helps, or it would fall for ever."""
    if fell.who in runtime.effect_lists and runtime.bodies[fell.who].alive:
        kill_character(runtime, fell.who, 0)
        recompute(runtime, fell.who, runtime.time.seconds)


@system
def stop_motion_on_death(
    kill: Kill, neighbours: Neighbours, stops: Writer[StopMotion], launches: Writer[Launch]
) -> None:
    stops.send(StopMotion(kill.victim))
    frame = neighbours.frames.of(kill.victim)
    launches.send(Launch(kill.victim, horizontal_part(frame.inherited_velocity(), frame.up), set_horizontal=True))


@bundle
class RespawnAccess:
    queue: Mut[RespawnQueue]
    lives: Lookup[Mut[Life]]
    bodies: Lookup[Body]
    time: Time


@system
def queue_respawn(kill: Kill, rules: RuleTable, access: RespawnAccess) -> None:
    if kill.victim in access.lives:
        life = access.lives[kill.victim]
        life.deaths += 1
        delay = rules.kinds[access.bodies[kill.victim].kind].respawn_delay
        if delay < NEVER:
            access.queue.entries.append(PendingRespawn(kill.victim, end_of_tick(access.time) + delay, life.deaths))


@system
def send_due_respawns(access: RespawnAccess, respawns: Writer[Respawn]) -> None:
    entries = access.queue.entries
    waiting = 0
    for entry in entries:
        if entry.respawns_at > end_of_tick(access.time) + TIME_EPSILON:
            entries[waiting] = entry
            waiting += 1
        elif _is_still_dead(access, entry):
            respawns.send(Respawn(entry.who, at_home=True))
    entries.resize(waiting)


@jit
def _is_still_dead(access: RespawnAccess, entry: PendingRespawn) -> bool:
    """Whether the character is still dead from the death that queued this respawn."""
    who = entry.who
    return who in access.lives and access.lives[who].deaths == entry.death_number and not access.bodies[who].alive


@system(when=has_platforms)
def carry_homes(life: Mut[Life], terrain: Terrain, time: Time) -> None:
    """One who was spawned on a platform respawns on it."""
    if life.home_rides:
        life.home, life.home_rides = carry_item(terrain, life.home, True, time)
