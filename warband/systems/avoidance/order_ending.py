"""An order belongs to one life: death ends it as unreachable, and a respawn clears it as `stop` does."""

from warband.components.body import Body
from warband.components.goal import DeferredGoal, Goal, Unreachable
from warband.components.intent import Intent
from warband.components.life import Kill, Respawned
from warband.ecs import Commands, Entity, Lookup, Mut, Writer, assign, bundle, f32, jit, system
from warband.systems.goals import give_up


@bundle
class OrderAccess:
    goals: Lookup[Mut[Goal]]
    deferred_goals: Lookup[DeferredGoal]
    commands: Commands


@system
def end_order_on_death(kill: Kill, bodies: Lookup[Body], access: OrderAccess, failures: Writer[Unreachable]) -> None:
    who = kill.victim
    if who not in access.goals or bodies[who].alive:  # commands between ticks may have respawned it already
        return
    goal = access.goals[who]
    if who in access.deferred_goals and not goal.has_order():
        access.deferred_goals[who].resume(goal)
    _drop_deferred_goal(access, who)
    if goal.has_order():
        goal.announced = True
        goal.chasing = False
        goal.fails_silently = False
        give_up(who, goal, failures)
    else:
        goal.stop()


@system
def clear_order_on_respawn(respawned: Respawned, access: OrderAccess, intents: Lookup[Mut[Intent]]) -> None:
    who = respawned.who
    if who not in access.goals:
        return
    goal = access.goals[who]
    if goal.steering.active:  # or else the stick is a player's
        intent = intents[who]
        intent.forward, intent.right, intent.up = f32(0), f32(0), f32(0)
    _drop_deferred_goal(access, who)
    assign(goal, Goal(ignores_orders=goal.ignores_orders))


@jit
def _drop_deferred_goal(access: OrderAccess, who: Entity) -> None:
    if who in access.deferred_goals:
        access.commands.remove(who, DeferredGoal)
