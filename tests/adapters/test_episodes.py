"""An environment's compiled observations, resets and stop rules, each against what a `Simulation` tells Python."""

import numpy as np
import pytest

import warband as wb
from warband.adapters.learning import Environment
from warband.components.body import Body
from warband.components.intent import Intent
from warband.components.life import Life
from warband.components.movement import Movement


def reference_observation(sim, me, neighbours, rays, sight):
    """The rays and the neighbours of one character."""
    yaws = me.yaw + np.arange(rays) * 2 * np.pi / rays
    waist = np.add(me.position, (0, 0, sim.world.get(me.id, Body).height / 2))
    metres = sim.raycast([waist] * rays, np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws]))
    frame = np.array([[np.cos(me.yaw), np.sin(me.yaw), 0], [np.sin(me.yaw), -np.cos(me.yaw), 0]])
    everyone = sim.crowd()
    others = everyone[everyone.alive & (everyone.id != me.id)]
    offsets = others.position - me.position
    distances = np.linalg.norm(offsets, axis=1)
    velocities = sim.world.read(others.id, Movement)["velocity"]
    seen = np.zeros((neighbours, 5))
    for rank, row in enumerate(np.argsort(distances)[: min(neighbours, (distances <= sight).sum())]):
        side = 1 if others.team[row] == me.team else -1
        seen[rank] = side, *frame @ offsets[row] / sight, *frame @ velocities[row] / 10
    return np.concatenate([metres / sight, seen.ravel()]).clip(-1, 1)


@pytest.mark.parametrize(
    ("name", "agents", "sight"), [("duel", 16, 9), ("battle", 120, 4), ("battle", 120, 60), ("siege", 40, 25)]
)
def test_rays_and_neighbours_are_those_of_a_slow_search(name, agents, sight):
    env = Environment(name, agents=agents, sight=sight, rays=7, neighbours=5, buttons=["jump", "strike"])
    random = np.random.default_rng(0)
    observations = env.reset(seed=1)
    for _ in range(3):
        for row in np.flatnonzero(env.active)[:: agents // 16]:
            expected = reference_observation(env.sim, env.learners[int(row)], 5, 7, sight)
            assert observations[row, 7:] == pytest.approx(expected, abs=1e-4)
        for _ in range(10):
            observations = env.step(random.uniform(-1, 1, (len(env), 5))).observations


def test_each_episode_is_scattered_anew_within_its_boxes():
    env = Environment("duel", changes={"groups.1.yaw_deg": 180})
    places = []
    for seed in range(200):
        env.reset(seed=seed)
        positions = env.learners.position
        gaps = np.linalg.norm(positions[:, None] - positions, axis=2) + np.eye(16)
        assert gaps.min() >= 0.68
        places.append(positions)
    env.sim.validate()
    red, blue = np.array(places).reshape(200, 2, 8, 3).swapaxes(0, 1).reshape(2, -1, 3)
    for side, low, high in ((red, (-9, -9), (-2, 9)), (blue, (2, -9), (9, 9))):
        counts = np.histogram2d(*side[:, :2].T, bins=2, range=list(zip(low, high, strict=True)))[0]
        assert counts.sum() == 1600
        assert counts == pytest.approx(np.full((2, 2), 400), rel=0.2)
    yaws = env.learners.yaw
    assert (len(set(yaws[:8])), np.abs(yaws[8:]).tolist()) == (8, pytest.approx([np.pi] * 8))
    assert np.array_equal(env.sim.world.read(env.learners.id, Life)["home"], positions)
    assert np.array_equal(env.sim.world.read(env.learners.id, Intent)["yaw"], yaws)


def test_an_episode_is_the_scenario_with_its_seed_and_places():
    env = Environment("duel", group="red", changes={"groups.0.yaw_deg": 0, "groups.1.yaw_deg": 90})
    env.reset(seed=12345)
    red, blue = env.sim.crowd().position.reshape(2, 8, 3).tolist()
    groups = [{"at": red, "team": 1, "yaw_deg": 0}, {"at": blue, "brain": "fighter", "yaw_deg": 90}]
    plain = wb.Scenario.load("duel", seed=12345, changes={"groups": groups}).start()
    for _ in range(100):
        env.step(np.zeros((8, 4)))
    plain.step(600)
    assert np.array_equal(env.sim.crowd().position, plain.crowd().position)
    assert not np.allclose(plain.crowd().position[8:], blue)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("duel", {"ticks": 100_000, "buttons": ["strike"]}, "teams_left"),
        ("duel", {"changes": {"stop.events.jump": 40}}, "events.jump"),
        ("duel", {"ticks": 45}, "ticks"),
        ("evacuation", {"agents": 6, "changes": {"groups.0.then": "stay"}}, "finished"),
    ],
)
def test_an_episode_ends_when_the_scenario_says(name, options, reason):
    env = Environment(name, **options)
    scenario = wb.Scenario.load(name, **{key: value for key, value in options.items() if key != "buttons"})
    random = np.random.default_rng(0)
    observations = env.reset(seed=1)
    while scenario.stop_reason(env.sim) is None:
        actions = random.uniform(-1, 1, (len(env), 4))
        if name == "evacuation":
            actions[:, :2], actions[:, 2:] = observations[:, 4:6], 0
        observations, _, terminated, truncated = env.step(actions)
    assert scenario.stop_reason(env.sim) == reason
    assert (truncated if reason == "ticks" else terminated).all()


def test_an_unseeded_environment_takes_its_seed_from_entropy():
    one, other = (Environment("duel") for _ in range(2))
    assert not np.array_equal(one.reset(), other.reset())
    for env in (one, other):
        env.reset(seed=1)
    assert np.array_equal(one.reset(), other.reset())
    assert one.episode_seed != 1


def test_the_state_and_the_picture_show_everyone():
    env = Environment("duel", group="blue")
    env.reset(seed=1)
    env.sim.crowd()[0].despawn()
    state = dict(zip(env.state_names, env.state().T, strict=True))
    crowd = env.sim.crowd()
    assert state["side"].tolist() == [0] + [-1] * 7 + [1] * 8
    assert np.column_stack([state["x"], state["y"]])[1:] * 11 == pytest.approx(crowd.position[:, :2], abs=1e-4)
    assert state["facing_y"][1:] == pytest.approx(np.sin(crowd.yaw), abs=1e-5)
    picture = env.render().astype(int)
    assert picture.shape == (512, 512, 3)
    redness = picture[..., 0] - picture[..., 2]
    assert np.nonzero(redness > 150)[1].max() < 256 < np.nonzero(redness < -150)[1].min()
