"""The built-in `fighter` brain, written again as a user would: a system, with public names only."""

import math
from enum import IntEnum

import warband as wb
from warband.components.attributes import AttributeLookup
from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.intent import Action, Intent
from warband.components.life import Damaged
from warband.components.neighbours import Neighbours
from warband.components.tags import TagLookup
from warband.content import tag_names
from warband.ecs import (
    Entity,
    Lookup,
    Mut,
    Time,
    Vec3,
    bundle,
    component,
    f32,
    heading,
    jit,
    random,
    resource,
    system,
    yaw_of,
)

SPEED_STREAM, TURN_STREAM, LEG_STREAM, RULE_STREAM = 200, 201, 202, 204  # the built-in ones, for the same luck


class State(IntEnum):
    MUSTER = 0
    ROAM = 1
    FIGHT = 2
    REEL = 3
    SUMMON = 4
    RIDE = 5


@component
class Mind:
    state: State = State.MUSTER
    seconds: f32 = 0
    target: Entity = 0
    attacker: Entity = 0


@resource
class Codes:
    seed: int
    mounted: int
    striking: int
    disabled: int
    counter_window: int


@bundle
class Senses:
    codes: Codes
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    tags: TagLookup
    attributes: AttributeLookup
    neighbours: Neighbours
    time: Time


@system(before=["navigation"])
def note_attacker(damaged: Damaged, minds: Lookup[Mut[Mind]]) -> None:
    if damaged.victim in minds and damaged.source != 0:
        minds[damaged.victim].attacker = damaged.source


@system(after=["brains"], before=["navigation"])
def fight(me: Entity, mind: Mut[Mind], body: Body, goal: Mut[Goal], intent: Mut[Intent], senses: Senses) -> None:
    if not body.alive:
        return
    if not (mind.target in senses.bodies and senses.bodies[mind.target].alive):
        mind.target = 0
    state = decide(me, mind, intent, senses)
    is_new = state != mind.state
    mind.seconds = senses.time.dt + (0 if is_new else mind.seconds)
    mind.state = state
    mind.attacker = 0
    if not goal.is_forced() and not goal.has_order():
        move(me, mind, is_new, goal, intent, senses)
    if state in (State.FIGHT, State.REEL) and mind.target != 0:
        yaw = yaw_of(offset_to(me, mind.target, senses))
        goal.face(yaw)
        if intent.was_pressed(Action.STRIKE) or intent.was_pressed(Action.DASH):
            intent.yaw = yaw


@jit
def decide(me: Entity, mind: Mut[Mind], intent: Mut[Intent], senses: Senses) -> State:
    codes = senses.codes
    is_mounted = senses.tags.has(me, codes.mounted)
    waited = mind.seconds + senses.time.dt * 1e-3
    if mind.state == State.MUSTER:
        if by_chance(me, 0, 0.385, senses) and pick(mind, nearest_enemy(me, 4, 0, senses)):
            return State.FIGHT
        return State.SUMMON if by_chance(me, 1, 0.055, senses) else State.ROAM
    if mind.state == State.ROAM:
        return roam(me, mind, intent, senses)
    if mind.state == State.FIGHT:
        if mind.target == 0 or offset_to(me, mind.target, senses).length() >= 8 or waited >= 10:
            mind.target = 0
            return State.ROAM
        is_busy = senses.tags.has(me, codes.striking) or senses.tags.has(me, codes.disabled)
        if offset_to(me, mind.target, senses).length() <= 2.5 and not is_busy:
            intent.press(Action.STRIKE)
    elif mind.state == State.REEL and waited >= 1.6:
        mind.target = 0
        return State.ROAM
    elif mind.state == State.SUMMON:
        if is_mounted:
            return State.RIDE
        if mind.attacker != 0 and pick(mind, nearest_enemy(me, 4, mind.attacker, senses)):
            return State.REEL
        if waited >= 4:
            return State.ROAM
        intent.press(Action.MOUNT)
    elif mind.state == State.RIDE:
        if not is_mounted:
            return State.ROAM
        if waited >= 1.2:
            intent.press(Action.DISMOUNT)
    return mind.state


@jit
def roam(me: Entity, mind: Mut[Mind], intent: Mut[Intent], senses: Senses) -> State:
    if mind.attacker != 0 and pick(mind, nearest_enemy(me, 4, mind.attacker, senses)):
        return State.REEL
    if by_chance(me, 1, 0.0105, senses) and pick(mind, nearest_enemy(me, 4, 0, senses)):
        return State.FIGHT
    if by_chance(me, 2, 0.066, senses) and nearest_enemy(me, 3, 0, senses) != 0:
        intent.press(Action.STRIKE)
    if by_chance(me, 3, 0.049, senses):
        intent.press(Action.DASH)
    if by_chance(me, 4, 0.049, senses):
        intent.press(Action.JUMP)
    if by_chance(me, 5, 0.0092, senses):
        return State.SUMMON
    if by_chance(me, 6, 4.52, senses) and senses.tags.has(me, senses.codes.counter_window):
        intent.press(Action.COUNTER)
    return State.ROAM


@jit
def move(me: Entity, mind: Mind, is_new: bool, goal: Mut[Goal], intent: Intent, senses: Senses) -> None:
    here = senses.transforms[me].position
    is_going = goal.status == GoalStatus.GOING
    if mind.state not in (State.FIGHT, State.REEL):
        if is_new or not is_going or goal.distance < 2 * goal.within or goal.is_stalled():
            wander(me, mind.state, goal, intent, senses)
        return
    offset = offset_to(me, mind.target, senses) if mind.target != 0 else Vec3(0, 0, 0)
    if mind.target != 0 and mind.state == State.FIGHT and offset.length() > 1.5 * (1 if is_going else 1.2):
        goal.head_for(here + offset, math.inf, 1.5)
    elif mind.target != 0 and mind.state == State.REEL and offset.length() < 3:
        goal.head_for(here - offset.flat().normalized() * 3, 0.8, f32(3) * 0.15)
    else:
        goal.stand()


@jit
def wander(me: Entity, state: State, goal: Mut[Goal], intent: Intent, senses: Senses) -> None:
    seed = senses.codes.seed
    leg = f32(6 if state == State.ROAM else 4 if state == State.SUMMON else 10)
    speed = f32(math.inf if state == State.RIDE else 3)
    if state == State.ROAM:
        speed = 2.5 + random(seed, me, 0, SPEED_STREAM)
    turn = (random(seed, me, senses.time.tick, TURN_STREAM) - 0.5) * math.pi
    if goal.status == GoalStatus.UNREACHABLE or goal.is_stalled():
        goal.clear_stall()
        turn = turn * 1.75 + math.pi
        leg *= 0.15 + 0.45 * random(seed, me, senses.time.tick, LEG_STREAM)
    goal.head_for(senses.transforms[me].position + heading(intent.yaw + turn) * leg, speed, leg * 0.15)


@jit
def by_chance(me: Entity, rule: int, rate: f32, senses: Senses) -> bool:
    return random(senses.codes.seed, me, senses.time.tick, RULE_STREAM + rule) < rate * senses.time.dt


@jit
def pick(mind: Mut[Mind], found: Entity) -> bool:
    mind.target = found if found != 0 else mind.target
    return found != 0


@jit
def offset_to(me: Entity, other: Entity, senses: Senses) -> Vec3:
    return senses.transforms[other].position - senses.transforms[me].position


@jit(inline=False)
def nearest_enemy(me: Entity, within: f32, only: Entity, senses: Senses) -> Entity:
    here = senses.transforms[me].position
    nearest = 0
    least = within * within
    for other in senses.neighbours.grid.near(here, within):
        fits = other.entity == only if only != 0 else other.team != senses.bodies[me].team
        squared = (other.position - here).length_squared()
        if fits and other.alive and other.entity in senses.attributes and squared <= least:
            nearest, least = other.entity, squared
    return nearest


def codes(context: wb.Context) -> list[object]:
    tags = ("State.Mounted", "State.Melee.Striking", "State.Disabled", "State.Melee.CounterWindow")
    return [Codes(context.seed, *map(tag_names(context.content).row, tags))]


USER_FIGHTER = wb.Feature(
    "user_fighter",
    systems={"input": [note_attacker, fight]},
    tables=codes,
    components=lambda _, spawn: [Mind()] if spawn.brain == "my_fighter" else [],
)
