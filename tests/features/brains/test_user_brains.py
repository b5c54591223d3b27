"""A user's system can do all that a built-in brain can."""

from pathlib import Path

import numpy as np

import warband as wb
from tests.features.brains import user_fighter
from tests.features.brains.user_fighter import USER_FIGHTER, Mind, State
from tests.test_public_surface import private_uses
from warband.components.body import Transform
from warband.components.brains import BrainLookup
from warband.components.goal import Goal, GoalStatus
from warband.components.intent import Action, Intent
from warband.components.obstacles import BarrierFound, FindBarrier
from warband.content.brains import BRAINS
from warband.ecs import Entity, Lookup, Mut, Point, Writer, component, system, yaw_of
from warband.spatial import battlefield

CONTENT = {"brains": {"fighter": {"think_every": 0.05}, "my_fighter": {}}}


def test_the_fighter_written_as_a_system_does_exactly_what_the_built_in_one_does():
    assert private_uses(Path(user_fighter.__file__).read_text()) == set()
    level = battlefield(900, seed=2)
    features = ["mobility", "melee", "mounts", "navigation", "brains", USER_FIGHTER]
    sims = [wb.Simulation(level, tick_rate=20, content=[CONTENT], features=features) for _ in range(2)]
    built_in, mine = (
        sim.spawn_many("soldier", at=level.sample(200, spacing=0.8), team=np.arange(200) % 2, brain=brain)
        for sim, brain in zip(sims, ("fighter", "my_fighter"), strict=True)
    )
    seen = set()
    for tick in range(600):
        for sim in sims:
            sim.step()
        states = [State(code).name.lower() for code in sims[1].world.read(mine.id, Mind)["state"]]
        assert states == built_in.brain_state.tolist(), tick
        assert (mine.position == built_in.position).all(), tick
        seen.update(states)
    assert seen == {"roam", "fight", "reel", "summon", "ride"}
    counts = sims[0].event_counts()
    assert sims[1].event_counts() == counts
    assert min(counts[name] for name in ("kill", "dash", "jump", "countered", "dismounted")) > 0


@component
class Breaker:
    barrier: Entity = 0
    point: Point = Point(0, 0, 0)


@system
def note_barrier(found: BarrierFound, breakers: Lookup[Mut[Breaker]]) -> None:
    breakers[found.who].barrier = found.obstacle
    breakers[found.who].point = found.point


@system(every=12, before=["navigation"])
def break_in(
    me: Entity, breaker: Breaker, at: Transform, goal: Mut[Goal], intent: Mut[Intent], ask: Writer[FindBarrier]
) -> None:
    if breaker.barrier == 0 and goal.status == GoalStatus.UNREACHABLE:
        ask.send(FindBarrier(me))
    elif breaker.barrier != 0 and goal.status == GoalStatus.ARRIVED:
        intent.press(Action.STRIKE)
    elif breaker.barrier != 0:
        goal.head_for(breaker.point, 3, 0.3)
        goal.face(yaw_of(breaker.point - at.position))


def test_a_system_finds_and_breaks_what_bars_its_way():
    level = wb.Level.from_boxes([((-10, -2, -1), (10, 2, 0))])
    breaking = wb.Feature("breaking", systems={"input": [note_barrier, break_in]}, components=lambda *_: [Breaker()])
    sim = wb.Simulation(level, features=["melee", "navigation", breaking])
    fence = sim.add_obstacle((0, -2, 0), (0.5, 2, 3), health=60)
    sim.spawn("soldier", at=(-8, 0, 0)).go_to((8, 0, 0))
    sim.step(420)
    assert not fence.exists


@component
class Seen:
    brain: int = 0
    target: Entity = 0


@system(after=["brains"])
def look(me: Entity, seen: Mut[Seen], brains: BrainLookup) -> None:
    seen.brain = brains.brain(me)
    seen.target = brains.target(me)


def test_a_system_reads_brains_and_their_targets(flat_level):
    looking = wb.Feature("looking", systems={"input": [look]}, components=lambda *_: [Seen()])
    sim = wb.Simulation(flat_level, features=["brains", looking])
    leader = sim.spawn("soldier", at=(0, 0, 0))
    follower = sim.spawn("soldier", at=(4, 0, 0), brain="follower")
    follower.set_brain("follower", target=leader)
    sim.step()
    assert sim.world.read([leader.id, follower.id], Seen).tolist() == [
        (-1, 0),
        (sim.content[BRAINS].row("follower"), leader.id),
    ]
    leader.despawn()
    sim.step()
    assert sim.world.get(follower.id, Seen).target == 0
