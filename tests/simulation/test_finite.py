"""NaN and infinity are stopped where they enter the gameplay's state, with the entity and the field named."""

import math

import numpy as np
import pytest

import warband as wb
from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.goal import Goal
from warband.components.intent import Intent
from warband.components.movement import Gravity, Launch, Movement
from warband.ecs import Commands, Entity, Lookup, Mut, Point, Span, Vec3, Writer, component, f32, resource, system
from warband.errors import KernelError, SaveError, UsageError
from warband.simulation.scenarios import BUILT_IN_SCENARIOS

BAD = [math.nan, math.inf, -math.inf]


@pytest.fixture
def sim(flat_level):
    sim = wb.Simulation(flat_level, features=[])
    sim.spawn_many("soldier", at=[(0, 0, 0), (5, 0, 0), (9, 0, 0)])
    return sim


def set_item(items, index, value):
    items[index] = value


@pytest.mark.parametrize("bad", BAD)
@pytest.mark.parametrize(
    ("write", "field"),
    [
        (lambda world, who, x: setattr(world.get(who, Intent), "forward", x), "Intent.forward"),
        (lambda world, who, x: setattr(world.get(who, Transform), "position", (0, x, 0)), "Transform.position.y"),
        (lambda world, who, x: set_item(world.get(who, Attributes).base, 2, x), r"Attributes.base\[2\]"),
        (lambda world, who, x: world.write(who, Body, radius=x), "Body.radius"),
        (lambda world, who, x: world.write([1, who], Movement, velocity=[(0, 0, 0), (0, 0, x)]), "Movement.velocity.z"),
        (lambda world, who, x: world.add(who, Gravity(Vec3(x, 0, 0))), "Gravity.up.x"),
        (lambda world, who, x: world.send(Launch(who, Vec3(x, 0, 0))), "Launch.velocity.x"),
        (lambda world, who, x: world.send_many(Launch, 2, who=[1, who], velocity=[(0, 0, 0), (0, x, 0)]), "velocity.y"),
    ],
)
def test_from_python(sim, write, field, bad):
    before = sim.checksum()
    with pytest.raises(UsageError, match=f"{field} of entity 2 cannot be {bad}"):
        write(sim.world, 2, bad)
    assert sim.checksum() == before


def test_a_new_entity_and_a_double_that_overflows_its_field(sim):
    for _ in range(3):  # the later spawns of a kind may take a quicker way
        sim.world.spawn(Transform())
        with pytest.raises(UsageError, match=r"Transform\.yaw cannot be nan"):
            sim.world.spawn(Transform(yaw=math.nan))
    with pytest.raises(UsageError, match=r"Intent\.forward of entity 1 cannot be inf"):
        sim.world.write(1, Intent, forward=1e300)
    with pytest.raises(UsageError, match=r"Launch\.velocity\.x of entity 1 cannot be 1.*e\+20"):
        sim.world.send(Launch(1, Vec3(1e20, 0, 0)))


def test_through_a_view_neither_a_tick_nor_a_save_takes_it(sim, tmp_path):
    sim.save(path := tmp_path / "a.warband")
    good = path.read_bytes()
    [(_, intents)] = sim.world.query(Intent)
    intents["right"][1] = math.nan
    spoilt = sim.snapshot()
    for _ in range(2):
        with pytest.raises(UsageError, match=r"Intent\.right of entity 2 is nan"):
            sim.step()
        with pytest.raises(SaveError, match=r"Intent\.right of entity 2 is nan"):
            sim.save(path)
        assert (sim.tick, path.read_bytes()) == (0, good)
        sim.crowd().steer()
        sim.step(0)
        sim.restore(spoilt)


@resource
class Poison:
    value: f32 = 0.0
    victim: Entity = 2


@system
def in_its_row(me: Entity, transform: Mut[Transform], poison: Poison) -> None:
    if me == poison.victim:
        transform.position = Point(poison.value, 0, 0)


@system
def in_a_batch(ids: Span[Entity], intents: Mut[Span[Intent]], poison: Poison) -> None:
    for row in range(len(ids)):
        if ids[row] == poison.victim:
            intents[row].yaw = poison.value


@system
def by_lookup(movements: Lookup[Mut[Movement]], poison: Poison) -> None:
    movements[poison.victim].speed_scale = poison.value


@system
def by_event(launches: Writer[Launch], poison: Poison) -> None:
    launches.send(Launch(1, Vec3(0, 0, 0)))
    launches.send(Launch(poison.victim, Vec3(0, 0, poison.value)))


@system
def by_command(commands: Commands, poison: Poison) -> None:
    commands.remove(1, Gravity)
    commands.add(poison.victim, Gravity(Vec3(0, poison.value, 1)))


@pytest.mark.parametrize(
    ("culprit", "field"),
    [
        (in_its_row, "Transform.position.x"),
        (in_a_batch, "Intent.yaw"),
        (by_lookup, "Movement.speed_scale"),
        (by_event, "Launch.velocity.z"),
        (by_command, "Gravity.up.y"),
    ],
)
def test_from_a_system(sim, culprit, field, tmp_path):
    sim.add_system(culprit, "input")
    for bad in BAD:
        sim.world.set_resource(Poison(bad))
        with pytest.raises(KernelError, match=f"{culprit.name} failed.* {field} of entity 2 cannot be {bad}"):
            sim.step()
        sim.save(tmp_path / "a.warband")
        sim.world.set_resource(Poison(0))
        sim.step(5)
        assert np.isfinite(sim.crowd().position).all()


@pytest.mark.parametrize("threads", [1, 2])
def test_in_a_crowd_only_the_bad_write_is_undone(flat_level, threads):
    sim = wb.Simulation(flat_level, features=[], threads=threads)
    crowd = sim.spawn_many("soldier", at=flat_level.sample(5000, spacing=0.7))
    sim.add_system(in_a_batch, "input")
    sim.world.set_resource(Poison(1.5, victim=3000))
    sim.step(3)
    assert crowd.id[sim.world.read(crowd.id, Intent)["yaw"] != 0].tolist() == [3000]
    sim.world.set_resource(Poison(math.nan, victim=3000))
    with pytest.raises(KernelError, match="of entity 3000 cannot be nan"):
        sim.step(50)
    assert sim.world.get(3000, Intent).yaw == 1.5


@component
class Nearest:
    distance: f32 = 0.0


@system
def run_and_reset(goal: Mut[Goal], nearest: Mut[Nearest]) -> None:
    goal.go_to(Point(20, 0, 0), math.inf, 0.5)
    nearest.distance = math.inf


def test_a_top_speed_and_a_users_own_fields_may_be_infinite(sim, tmp_path):
    sim.world.add(3, Goal(), Nearest(math.nan))
    sim.add_system(run_and_reset, "input")
    sim.step(200)
    sim.save(tmp_path / "a.warband")
    loaded = wb.Simulation.load(tmp_path / "a.warband")
    assert loaded.world.get(3, Nearest).distance == math.inf
    assert loaded.character(3).position == pytest.approx((20, 0, 0), abs=0.6)


@pytest.mark.parametrize("name", BUILT_IN_SCENARIOS)
def test_the_gameplay_itself_keeps_the_rule(name):
    """Or a program that only looked through a view would be refused."""
    sim = wb.Scenario.load(name, agents=150).start()
    for _ in range(300):
        for cls in {cls for archetype in sim.world.archetypes() for cls in archetype.components}:
            sim.world.query(cls)
        sim.step(3)
    assert sim.tick == 900
