"""Ways to die other than by a blow, and what follows any death."""

from warband.components.body import Body
from warband.components.effects import INSTANT, NEVER, ApplyEffect, Effect, Inputs
from warband.components.life import Grave, Graveyard, Kill, Life, Respawn
from warband.components.movement import FellOut, Landed, Launch, StopMotion
from warband.content.rulebook import Rulebook
from warband.ecs import Lookup, Mut, Time, Vec3, Writer, bundle, jit, system
from warband.systems.effects.runtime import Runtime, die
from warband.systems.effects.settling import settle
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
    """No armour or immunity helps here, or the body would fall for ever."""
    if fell.who in runtime.ledgers and runtime.bodies[fell.who].alive:
        die(runtime, fell.who, 0)
        settle(runtime, fell.who, runtime.time.seconds)


@system
def stop_the_dead(kill: Kill, stops: Writer[StopMotion], launches: Writer[Launch]) -> None:
    stops.send(StopMotion(kill.victim))
    launches.send(Launch(kill.victim, Vec3(0, 0, 0), set_horizontal=True))


@bundle
class Burial:
    graveyard: Mut[Graveyard]
    lives: Lookup[Mut[Life]]
    bodies: Lookup[Body]
    time: Time


@system
def bury(kill: Kill, rules: Rulebook, burial: Burial) -> None:
    if kill.victim in burial.lives:
        life = burial.lives[kill.victim]
        life.deaths += 1
        delay = rules.kinds[burial.bodies[kill.victim].kind].respawn_delay
        if delay < NEVER:
            burial.graveyard.graves.append(Grave(kill.victim, end_of_tick(burial.time) + delay, life.deaths))


@system
def raise_the_dead(burial: Burial, respawns: Writer[Respawn]) -> None:
    graves, waiting = burial.graveyard.graves, 0
    for grave in graves:
        if grave.rises_at > end_of_tick(burial.time) + INSTANT:
            graves[waiting] = grave
            waiting += 1
        elif _is_occupied(burial, grave):
            respawns.send(Respawn(grave.who, at_home=True))
    graves.resize(waiting)


@jit
def _is_occupied(burial: Burial, grave: Grave) -> bool:
    who = grave.who
    return who in burial.lives and burial.lives[who].deaths == grave.death and not burial.bodies[who].alive
