"""A `VectorEnvironment`'s worlds are held against `Environment`s, each of which is one plain `Simulation`."""

import gc
import pickle
import sys

import numpy as np
import pytest

import warband as wb
from warband.adapters.learning import Environment, Reward, VectorEnvironment, WorldError
from warband.components.body import Body, Transform
from warband.components.life import SpawnCharacter
from warband.components.neighbours import Neighbours
from warband.ecs import (
    EMPTY,
    Array,
    Buffer,
    ChildOf,
    Commands,
    Entity,
    Mut,
    Point,
    Time,
    Vec2,
    Writer,
    component,
    f32,
    relation,
    resource,
    system,
)
from warband.errors import LimitError, UsageError

FIGHT = {"buttons": ["strike", "counter"]}


def random_actions(envs, steps, seed=0):
    shape = (steps, *envs.active.shape, len(envs.action_names))
    return np.random.default_rng(seed).uniform(-1.2, 1.2, shape).astype(np.float32)


def assert_like_environments(envs, env, steps, worlds):
    """Play some worlds again, one at a time. Gives how many episodes ended in them."""
    actions = random_actions(envs, steps)
    first = envs.reset(seed=7)
    seeds = envs.episode_seeds
    results = [envs.step(each) for each in actions]
    state = envs.state()
    ends = 0
    for world in worlds:
        assert np.array_equal(env.reset(seed=seeds[world]), first[world])
        for action, result in zip(actions, results, strict=True):
            ends += not env.active.any()
            expected = env.step(action[world]) if env.active.any() else (env.reset(), 0, False, False)
            assert all((got[world] == wanted).all() for got, wanted in zip(result, expected, strict=True))
        copy = envs.copy_world(world)
        copy.sim.validate()
        assert (copy.sim.checksum(), copy.episode_seed) == (env.sim.checksum(), env.episode_seed)
        assert np.array_equal(state[world], env.state())
    return ends


def test_a_world_is_the_same_alone_among_a_thousand_and_on_any_threads():
    options = {"group": "red", "ticks": 70, **FIGHT}
    many = VectorEnvironment("duel", worlds=1000, threads=3, **options)
    assert assert_like_environments(many, Environment("duel", **options), 16, worlds=[0, 499, 999]) == 3
    assert len(set(many.episode_seeds)) == 1000

    actions = random_actions(many, 3)
    expected = [many.reset(seed=3), *(many.step(each).observations for each in actions)]
    for worlds in (1, 9):
        few = VectorEnvironment("duel", worlds=worlds, **options)
        got = [few.reset(seed=3), *(few.step(each[:worlds]).observations for each in actions)]
        assert np.array_equal(got, np.array(expected)[:, :worlds])
    assert expected[0].shape == (1000, 8, len(many.observation_names))
    assert np.array_equal(Environment("duel", **options).reset(seed=3), expected[0][0])


@pytest.mark.parametrize(
    ("name", "options", "steps"),
    [
        ("duel", {"ticks_per_step": 15, **FIGHT}, 130),
        ("battle", {"agents": 300, "group": "0", "ticks_per_step": 25, "buttons": ["strike", "mount", "dash"]}, 12),
        ("siege", {"agents": 40, "group": "garrison", "ticks_per_step": 50, **FIGHT}, 25),
        ("parkour", {"agents": 6, "ticks": 200, "ticks_per_step": 30}, 10),
    ],
)
def test_worlds_that_fight_ride_and_break_gates_are_plain_simulations(name, options, steps):
    envs = VectorEnvironment(name, worlds=3, threads=2, **options)
    assert_like_environments(envs, Environment(name, **options), steps, worlds=[2])


@component
class Senses:
    crowd: f32 = 0
    place: Vec2 = Vec2(0, 0)
    spare: Array[f32, 2] = EMPTY


@system
def sense(transform: Transform, senses: Mut[Senses], neighbours: Neighbours) -> None:
    senses.place = Vec2(transform.position.x, transform.position.y) / 5
    senses.crowd = 0
    for _ in neighbours.grid.near(transform.position, 4):
        senses.crowd += 1 / 16


@system
def reward_northing(transform: Transform, reward: Mut[Reward]) -> None:
    reward.value += transform.position.y


def test_systems_observe_and_reward():
    options = {"observe": Senses, "systems": [sense, reward_northing], "ticks": 30, **FIGHT}
    envs = VectorEnvironment("duel", worlds=4, threads=2, **options)
    assert envs.observation_names[-5:] == ("crowd", "place_x", "place_y", "spare_0", "spare_1")
    assert_like_environments(envs, Environment("duel", **options), 8, worlds=[3])

    first = envs.reset(seed=1)
    positions = envs.copy_world(2).learners.position
    near = np.linalg.norm(positions[:, None] - positions, axis=2) <= 4
    expected = np.column_stack([near.mean(axis=1), (positions[:, :2] / 5).clip(-1, 1)])
    assert first[2, :, -5:-2] == pytest.approx(expected, abs=1e-5)
    assert envs.step(np.zeros((4, 16, 5))).rewards[2] == pytest.approx(positions[:, 1], abs=1e-4)


def test_an_environment_with_systems_is_pickled():
    pytest.importorskip("pettingzoo")
    from warband.adapters.pettingzoo import ScenarioEnv

    env = ScenarioEnv("duel", observe=Senses, systems=[sense])
    assert np.array_equal(pickle.loads(pickle.dumps(env)).arrays.reset(seed=1), env.arrays.reset(seed=1))


def test_a_reward_is_the_same_as_a_function_and_as_a_system():
    results = []
    for reward in (reward_northing, lambda env: env.learners.position[:, 1]):
        envs = VectorEnvironment("duel", worlds=3, reward=reward, ticks=60, ticks_per_step=20, **FIGHT)
        envs.reset(seed=1)
        results.append(np.array([envs.step(each).rewards for each in random_actions(envs, 5)]))
    assert results[0] == pytest.approx(results[1], abs=1e-5)
    assert results[0][2].any()
    assert not results[0][3].any()


@relation
class Fancies:
    who: Entity


@component
class Spark:
    ends: int = 0


@resource
class Trail:
    places: Buffer[f32] = EMPTY


@system
def shed_sparks(
    me: Entity, transform: Transform, body: Body, time: Time, trail: Mut[Trail], commands: Commands
) -> None:
    if transform.position.y > 3:
        spark = commands.spawn(Spark(time.tick + 9))
        commands.spawn(ChildOf(spark))
        commands.add(me, Fancies(spark))
        trail.places.append(transform.position.x)


@system
def end_sparks(me: Entity, spark: Spark, time: Time, commands: Commands) -> None:
    if time.tick >= spark.ends:
        commands.despawn(me)


@system(every=20)
def reinforce(trail: Trail, spawns: Writer[SpawnCharacter]) -> None:
    if len(trail.places):
        spawns.send(SpawnCharacter(0, Point(trail.places[len(trail.places) - 1], 0, 0)))


def test_worlds_keep_their_own_relations_buffers_and_spawns():
    feature = wb.Feature("sparks", systems={"effects": [shed_sparks, end_sparks, reinforce]})
    options = {"features": [feature], "ticks": 90, **FIGHT}
    envs = VectorEnvironment("duel", worlds=6, threads=2, **options)
    env = Environment("duel", **options)
    assert assert_like_environments(envs, env, 25, worlds=[1, 5]) == 2
    assert len(env.sim.crowd()) > 16
    assert len(env.sim.world) > 64


@system
def fail_in_the_north(transform: Transform, commands: Commands) -> None:
    commands.spawn(Spark())
    if transform.position.y > 9.4:
        raise ValueError("too far north")


@pytest.mark.parametrize("threads", [1, 2])
def test_a_fault_names_its_world_and_spoils_no_other(threads):
    options = {"features": [wb.Feature("north", systems={"effects": [fail_in_the_north]})], "ticks_per_step": 60}
    options["changes"] = {"groups.0.yaw_deg": 90, "groups.1.brain": None, "groups.0.start": [[-9, 6, 0], [-2, 9, 0]]}
    envs = VectorEnvironment("duel", worlds=5, threads=threads, group="red", **options)
    spared = VectorEnvironment("duel", worlds=5, group="red", **options)
    envs.reset(seed=1)
    spared.reset(seed=1)
    actions = np.zeros((5, 8, 4))
    actions[:, :, 1] = 0.1
    northwards = actions.copy()
    northwards[[1, 3], :, 0] = 1
    with pytest.raises(WorldError, match=r"(?s)World 1, .* fail_in_the_north .* too far north.*1 more") as caught:
        envs.step(northwards)
    assert caught.value.worlds == [1, 3]
    assert caught.value.step.truncated.all(axis=1).tolist() == [False, True, False, True, False]
    for got in (caught.value.step, envs.step(actions)):
        assert np.array_equal(got.observations[::2], spared.step(actions).observations[::2])
    assert envs.copy_world(2).sim.checksum() == spared.copy_world(2).sim.checksum()
    assert (envs.active.all(), envs.copy_world(3).sim.tick) == (True, 0)


def test_misuse_is_explained_and_changes_nothing():
    envs = VectorEnvironment("duel", worlds=2, group="red")
    before = envs.copy_world(1).sim.checksum()
    infinite = np.zeros((2, 8, 4))
    infinite[1, 2, 3] = np.inf
    for actions, problem in [(np.zeros((8, 4)), r"shape \(8, 4\)"), (infinite, r"\[1, 2, 3\]` is inf"), ("up", "'up'")]:
        with pytest.raises(UsageError, match=rf"{problem}.* shape \(2, 8, 4\)"):
            envs.step(actions)
    with pytest.raises(UsageError, match="`seed` is -1"):
        envs.reset(seed=-1)
    with pytest.raises(UsageError, match="from 0 to 1"):
        envs.render(2)
    assert envs.copy_world(1).sim.checksum() == before
    for options, problem in [
        ({"worlds": 0}, "`worlds` is 0"),
        ({"worlds": 2, "neighbors": 1}, "Did you mean 'neighbours'"),
        ({"worlds": 2, "observe": Spark}, "only fields of f32"),
        ({"worlds": 2, "observe": [Senses, Senses]}, "Two observations"),
    ]:
        with pytest.raises(UsageError, match=problem):
            VectorEnvironment("duel", **options)
    with pytest.raises(LimitError, match=r"GB of memory.* Ask for at most"):
        VectorEnvironment("duel", worlds=10**10)


def test_a_copied_world_goes_on_by_itself():
    envs = VectorEnvironment("duel", worlds=2, **FIGHT)
    actions = random_actions(envs, 20)
    for each in actions[:10]:
        envs.step(each)
    copy = envs.copy_world(1)
    assert np.array_equal(copy.render(), envs.render(1))
    expected = [envs.step(each).observations[1] for each in actions[10:]]
    del envs
    gc.collect()
    assert np.array_equal([copy.step(each[1]).observations for each in actions[10:]], expected)


def test_python_does_no_more_work_for_more_worlds_or_for_resets():
    def lines_run(worlds):
        envs = VectorEnvironment("duel", worlds=worlds, ticks=12)
        actions = np.zeros((worlds, 16, 4))
        lines = []

        def trace(frame, event, argument):
            lines.append(event)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        for _ in range(4):
            envs.step(actions)
        sys.settrace(before)
        return len(lines)

    assert lines_run(200) < lines_run(2) + 100


def test_worlds_run_as_plain_python_for_debugging(monkeypatch):
    options = {"worlds": 2, "agents": 2, "ticks_per_step": 1, "rays": 2}
    compiled = VectorEnvironment("duel", **options)
    monkeypatch.setenv("WARBAND_DEBUG", "1")
    plain = VectorEnvironment("duel", threads=2, **options)
    assert plain.reset(seed=1) == pytest.approx(compiled.reset(seed=1), abs=1e-4)
    actions = np.ones((2, 2, 4))
    assert plain.step(actions).observations == pytest.approx(compiled.step(actions).observations, abs=1e-4)


@pytest.mark.parametrize("result", [None, np.nan])
def test_a_reward_function_that_fails_spoils_no_other_world(result):
    def reward(env):
        return np.ones(8) * (result if env.episode_seed == unlucky else 1)

    envs = VectorEnvironment("duel", worlds=3, group="red", reward=reward)
    unlucky = envs.episode_seeds[1]
    with pytest.raises(WorldError, match=r"World 1, .* `reward` failed") as caught:
        envs.step(np.zeros((3, 8, 4)))
    step = caught.value.step
    assert (step.rewards[:, 0].tolist(), step.truncated[:, 0].tolist()) == ([1, 0, 1], [False, True, False])
