"""Fall damage, death by leaving the level, and what follows any death: stopping, and the timed respawn."""

from warband.components.body import Body
from warband.components.effects import INSTANT, NEVER, ApplyEffect, Effect, Inputs
from warband.components.life import Grave, Graveyard, Kill, Life, Respawn
from warband.components.movement import FellOut, Landed, Launch, StopMotion
from warband.content.rulebook import Rulebook
from warband.ecs import Lookup, Mut, Time, Vec3, Writer, bundle, jit, system
from warband.systems.effects.runtime import Runtime, die
from warband.systems.effects.settling import recompute
from warband.systems.effects.timers import end_of_tick


@system
def hurt_by_falling(landed: Landed, rules: Rulebook, bodies: Lookup[Body], effects: Writer[ApplyEffect]) -> None:
    if landed.who in bodies:
        kind = rules.kinds[bodies[landed.who].kind]
        damage = (landed.speed - kind.safe_fall_speed) * kind.fall_damage
        if damage > 0:
            effects.send(ApplyEffect(landed.who, Effect.DAMAGE, inputs=Inputs(damage)))


@system
def die_of_falling_out(fell: FellOut, runtime: Runtime) -> None:
    """Kill a character that fell out of the level. No armour or immunity helps, or it would fall for ever."""
    if fell.who in runtime.effect_lists and runtime.bodies[fell.who].alive:
        die(runtime, fell.who, 0)
        recompute(runtime, fell.who, runtime.time.seconds)


@system
def stop_the_dead(kill: Kill, stops: Writer[StopMotion], launches: Writer[Launch]) -> None:
    stops.send(StopMotion(kill.victim))
    launches.send(Launch(kill.victim, Vec3(0, 0, 0), set_horizontal=True))


@bundle
class RespawnAccess:
    queue: Mut[Graveyard]
    lives: Lookup[Mut[Life]]
    bodies: Lookup[Body]
    time: Time


@system
def bury(kill: Kill, rules: Rulebook, access: RespawnAccess) -> None:
    if kill.victim in access.lives:
        life = access.lives[kill.victim]
        life.deaths += 1
        delay = rules.kinds[access.bodies[kill.victim].kind].respawn_delay
        if delay < NEVER:
            access.queue.graves.append(Grave(kill.victim, end_of_tick(access.time) + delay, life.deaths))


@system
def raise_the_dead(access: RespawnAccess, respawns: Writer[Respawn]) -> None:
    entries = access.queue.graves
    waiting = 0
    for entry in entries:
        if entry.rises_at > end_of_tick(access.time) + INSTANT:
            entries[waiting] = entry
            waiting += 1
        elif _is_still_dead(access, entry):
            respawns.send(Respawn(entry.who, at_home=True))
    entries.resize(waiting)


@jit
def _is_still_dead(access: RespawnAccess, entry: Grave) -> bool:
    """Whether the character is still dead from the death that queued this respawn."""
    who = entry.who
    return who in access.lives and access.lives[who].deaths == entry.death and not access.bodies[who].alive
