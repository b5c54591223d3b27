"""What users' systems and hooks get from a simulation: spawning, their place in the tick, and groups."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import warband as wb
from warband.components.abilities import AbilityLookup
from warband.components.body import Body, Transform
from warband.components.brains import BrainLookup
from warband.components.goal import Goal
from warband.components.intent import Action, Intent
from warband.components.life import SpawnCharacter
from warband.components.navigation import Navigator
from warband.components.neighbours import Neighbours
from warband.components.perception import Sense, SenseLookup
from warband.content import KINDS
from warband.content.brains import BRAINS
from warband.ecs import Entity, Mut, Point, Time, Writer, component, f32, system
from warband.errors import DefinitionError, KernelError, UsageError
from warband.net import FaultyLink, Server

ROOT = Path(__file__).parents[2]


@component
class Nest:
    kind: int = 0
    position: Point = Point(0, 0, 0)
    brain: int = -1
    every: int = 1000


@component
class Badge:
    x: f32 = 0


@system
def hatch(me: Entity, nest: Nest, time: Time, spawns: Writer[SpawnCharacter]) -> None:
    if time.tick % nest.every == 0:
        spawns.send(SpawnCharacter(nest.kind, nest.position, 1.0, 2, nest.brain, me))


NESTS = wb.Feature(
    "nests",
    systems={"effects": [hatch]},
    components=lambda *_: [Badge()],
    spawned=lambda context, spawn, ids: context.world.write(ids, Badge, x=spawn.positions[:, 0]),
)
FEATURES = ["mobility", "melee", "mounts", "navigation", "brains", NESTS]


def nest(sim, kind, position, brain=None, **more):
    code = sim.content[BRAINS].row(brain) if brain else -1
    return sim.world.spawn(Nest(sim.content[KINDS].row(kind), Point(*position), code, **more))


def test_a_system_spawns_the_very_characters_that_spawn_does(flat_level):
    wanted = [("soldier", (1, 0, 0), "wanderer"), ("dummy", (3, 0, 0), None), ("horse", (9, 0, 0), None)]
    sim, reference = (wb.Simulation(flat_level, features=FEATURES) for _ in range(2))
    nests = [nest(sim, *each) for each in wanted]
    for _ in wanted:
        reference.world.spawn(Badge())
    for each in (sim, reference):
        each.add_obstacle((2.5, -1, 0), (3.5, 1, 2))
        each.step()
    for kind, position, brain in wanted:
        reference.spawn(kind, position, yaw=1.0, team=2, brain=brain)
    summoned = sim.events("summoned")
    assert summoned.summoner.tolist() == nests
    for who in summoned.who.tolist():
        assert sim.world.describe(who) == reference.world.describe(who)
    sim.step(120)
    sim.validate()
    assert np.linalg.norm(sim.character(summoned.who[0]).position - (1, 0, 0)) > 0.5


def test_spawns_are_the_same_on_any_threads_in_any_steps_and_across_saves_and_replays(flat_level, tmp_path):
    def start(threads=1):
        sim = wb.Simulation(flat_level, features=FEATURES, threads=threads)
        for number, place in enumerate(flat_level.sample(30)):
            nest(
                sim,
                ("dummy", "soldier")[number % 2],
                place,
                (None, "fighter", "wanderer")[number % 3],
                every=7 + number,
            )
        return sim

    whole = start(threads=2)
    with whole.record(tmp_path / "game.rec"):
        whole.step(40)
    assert len(whole.crowd()) == sum(math.ceil(40 / every) for every in range(7, 37)) == len(whole.events("summoned"))
    split = start()
    split.check_rewind(15)
    split.save(tmp_path / "game.save")
    split = wb.Simulation.load(tmp_path / "game.save", features=[NESTS])
    split.step(25)
    replayed = wb.Simulation.replay(tmp_path / "game.rec", features=[NESTS])
    assert split.checksum() == replayed.checksum() == whole.checksum()


def test_a_spawn_that_python_sends_waits_for_the_next_tick_even_in_a_save(flat_level, tmp_path):
    sim = wb.Simulation(flat_level, features=[])
    sim.world.send(SpawnCharacter(0, Point(0, 0, 5)))
    sim.step(0)
    sim.save(tmp_path / "game.save")
    sim = wb.Simulation.load(tmp_path / "game.save")
    assert len(sim.crowd()) == 0
    sim.step(120)
    assert sim.crowd().position == pytest.approx(np.zeros((1, 3)), abs=0.05)


@pytest.mark.parametrize(
    ("wrong", "error", "message"),
    [
        (Nest(kind=99), UsageError, r"tick 0 has kind=99.*content\[KINDS\]"),
        (Nest(kind=-1), UsageError, "kind=-1"),
        (Nest(brain=99), UsageError, r"brain=99.*content\[BRAINS\]"),
        (Nest(brain=-2), UsageError, "brain=-2"),
        (Nest(position=Point(math.nan, 0, 0)), KernelError, r"hatch.*SpawnCharacter.*position"),
        (Nest(position=Point(1e300, 0, 0)), KernelError, r"hatch.*SpawnCharacter.*position"),
    ],
)
def test_a_bad_spawn_is_an_error_and_spawns_nobody(flat_level, wrong, error, message):
    sim = wb.Simulation(flat_level, features=FEATURES)
    nests = [sim.world.spawn(each) for each in (Nest(), wrong)]
    with pytest.raises(error, match=message):
        sim.step(5)
    sim.world.despawn(nests)
    assert len(sim.crowd()) == 0
    sim.step()
    sim.validate()


def test_a_hook_that_refuses_one_batch_refuses_them_all(flat_level):
    sim = wb.Simulation(flat_level, features=FEATURES)
    nest(sim, "soldier", (0, 0, 0))
    nest(sim, "horse", (5, 0, 0), "fighter")
    with pytest.raises(UsageError, match="A mount is steered"):
        sim.step()
    assert len(sim.crowd()) == 0


def test_a_client_is_sent_the_spawned_and_spawns_none_itself(flat_level):
    sim = wb.Simulation(flat_level, features=[NESTS])
    with Server(sim, spawn=lambda _: sim.spawn("soldier", at=(0, 0, 0))) as server:
        client = FaultyLink(server).connect(features=[NESTS])
        sim.world.add(client.character.id, Nest(0, Point(5, 0, 0), every=50))
        for _ in range(130):
            client.step()
            server.step()
        assert len(sim.crowd()) > 2
        assert client.sim.crowd().id.tolist() == sim.crowd().id.tolist()


# The order of systems.


@system(before=["navigation"])
def set_out(goal: Mut[Goal], badge: Mut[Badge], neighbours: Neighbours) -> None:
    goal.head_for(Point(20, 0, 0), 3, 1)
    badge.x = 0
    for _ in neighbours.grid.near(Point(0, 0, 0), 10):
        badge.x += 1


def test_before_navigation_a_goal_moves_the_stick_at_once_and_the_neighbours_are_up_to_date(flat_level):
    sim = wb.Simulation(flat_level, features=["navigation", "brains"], content=[{"brains": {"mine": {}}}])
    sim.add_system(set_out, "input")
    hero = sim.spawn("soldier", at=(0, 0, 0), brain="mine")
    sim.world.add(hero.id, Badge())
    sim.step()
    assert sim.world.get(hero.id, Intent).forward > 0
    assert sim.world.get(hero.id, Badge).x == 1


def named(name, **options):
    def run(time: Time) -> None:
        pass

    run.__name__ = run.__qualname__ = name
    return system(**options)(run)


def test_a_name_stands_for_all_of_a_features_systems_in_the_stage(flat_level):
    late = wb.Feature("late", systems={"input": [named("last", after=["early"]), named("first", before=["early"])]})
    early = wb.Feature(
        "early",
        systems={"input": [named("a"), named("b", before=["mounts"])], "movement": [named("c", before=["movement"])]},
    )
    order = list(wb.Simulation(flat_level, features=[late, early]).timings())
    assert [name for name in order if name in ("first", "a", "b", "last")] == ["first", "a", "b", "last"]
    assert order[order.index("c") + 1] == "place_bodies"


def test_an_unknown_name_is_refused(flat_level):
    sim = wb.Simulation(flat_level, features=[])
    with pytest.raises(DefinitionError, match=r"'navigaton', which is no feature.*Did you mean 'navigation'"):
        sim.add_system(named("lost", before=["navigaton"]), "input")
    assert "lost" not in sim.timings()


@pytest.mark.parametrize(("after", "before"), [("navigation", "brains"), ("navigation", "avoidance")])
def test_names_never_reorder_the_built_in_systems(flat_level, after, before):
    sim = wb.Simulation(flat_level, features=["navigation", "brains"])
    order = list(sim.timings())
    with pytest.raises(DefinitionError, match=f"would put '{after}' ahead of"):
        sim.add_system(named("lost", after=[after], before=[before]), "input")
    sim.step()
    assert list(sim.timings()) == order

    chain = [named("second", after=["mine"], before=[before])]
    features = [
        wb.Feature("other", systems={"input": chain}),
        wb.Feature("mine", systems={"input": [named("first", after=[after])]}),
    ]
    with pytest.raises(DefinitionError, match="cannot be placed"):
        wb.Simulation(flat_level, features=["navigation", "brains", *features])


# Groups.

SCENE = """
features = []
level.boxes = [[[-20, -20, -1], [20, 20, 0]]]
groups = [{ name = "röd", count = 3, team = 1 }, { count = 0 }, { name = "blue", count = 4, team = 2%s }]
"""


@pytest.mark.parametrize("rate", ["", ", rate = 30"])
def test_a_group_is_a_crowd_and_hooks_are_told_its_name(tmp_path, rate):
    def badge(_, spawn):
        return [Badge({"röd": 1, "1": 0, "blue": 2, None: 3}[spawn.group])]

    badges = wb.Feature("badges", components=badge)
    (tmp_path / "scene.toml").write_text(SCENE % rate, "utf-8")
    sim = wb.Scenario.load(tmp_path / "scene.toml", extra_features=[badges]).start()
    sim.spawn("soldier", at=(0, 0, 0), team=3)
    sim.step(30)
    sim.group("röd")[0].despawn()
    sim.group("röd")[0].apply_effect("damage", amount=1000)
    sim.save(tmp_path / "game.save")
    sim = wb.Simulation.load(tmp_path / "game.save", features=[badges])
    sim.step()
    assert [sim.group(name).team.tolist() for name in ("röd", "1", "blue")] == [[1, 1], [], [2] * 4]
    assert (sim.world.read(sim.crowd().id, Badge)["x"] == sim.crowd().team).all()
    with pytest.raises(UsageError, match="Did you mean 'blue'"):
        sim.group("bleu")


def test_only_a_scenario_has_groups(flat_level):
    with pytest.raises(UsageError, match="a scenario has started"):
        wb.Simulation(flat_level, features=[]).group("red")


# The debug switch, and types.


@component
class Findings:
    ready: bool = False
    cooldown: f32 = 1
    reachable: bool = False
    distance: f32 = 0
    nearest: Point = Point(0, 0, 0)
    sense: Sense = Sense.SIGHT
    target: Entity = 1


@system(before=["navigation"])
def use_everything(
    me: Entity,
    found: Mut[Findings],
    body: Body,
    transform: Transform,
    intent: Mut[Intent],
    abilities: AbilityLookup,
    navigator: Navigator,
    senses: SenseLookup,
    brains: BrainLookup,
    spawns: Writer[SpawnCharacter],
) -> None:
    found.ready = abilities.ready(me, 0)
    found.cooldown = abilities.cooldown(me, 0)
    found.reachable = navigator.reachable(body.kind, transform.position, Point(2, 0, 0))
    found.distance = navigator.distance(body.kind, transform.position, Point(2, 0, 0), 20)
    found.nearest = navigator.nearest(body.kind, Point(9, 0, 0))
    found.sense = senses.of(me, me)
    found.target = brains.target(me)
    intent.hold(Action.SPRINT)
    intent.release(Action.CROUCH)
    spawns.send(SpawnCharacter(body.kind, Point(2, 2, 0)))


def test_they_all_work_as_plain_python(monkeypatch):
    def run():
        level = wb.Level.from_boxes([((-3, -3, -1), (3, 3, 0)), ((0, -3, 0), (0.3, 1, 2))])
        sim = wb.Simulation(level, features=["navigation", "perception"])
        sim.add_system(use_everything, "input")
        hero = sim.spawn("soldier", at=(-2, 0, 0))
        sim.world.add(hero.id, Findings())
        sim.step(2)
        assert len(sim.crowd()) == 3
        return np.hstack(sim.world.read([hero.id], Findings)[0].tolist())

    compiled = run()
    monkeypatch.setenv("WARBAND_DEBUG", "1")
    assert run() == pytest.approx(compiled, abs=1e-3)
    assert compiled[:4] == pytest.approx([1, 0, 1, 5.1], abs=0.3)


def test_they_all_pass_a_strict_type_check(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "game.py").write_text(
        "from typing import assert_type\n"
        "from warband.components.abilities import AbilityLookup, Misspelt  # type: ignore[attr-defined]\n"
        "from warband.components.navigation import Navigator\n"
        "from warband.components.perception import Sense, SenseLookup\n"
        "from warband.ecs import Point\n"
        "def check(abilities: AbilityLookup, navigator: Navigator, senses: SenseLookup) -> None:\n"
        "    assert_type(abilities.ready(1, 0), bool)\n"
        "    assert_type(navigator.nearest(0, Point(0, 0, 0)), Point)\n"
        "    assert_type(senses.of(1, 2), Sense)\n"
    )
    files = tmp_path / "game.py", ROOT / "examples" / "armies.py"
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *files]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
