import copy
import pickle
import sys

import numpy as np
import pytest

from warband.adapters.learning import Environment
from warband.errors import UsageError

SCENE = """
features = ["navigation", "melee"]
ticks = 600
level.boxes = [[[-20, -20, -1], [20, 20, 0]], [[-3, -20, 0], [-2, 20, 3]]]

[[groups]]
name = "learners"
at = [[0, 0, 0], [1, 2, 0]]
yaw_deg = 90
goals = [{ box = [[8, -20, 0], [20, 20, 2]] }]
then = "leave"

[[groups]]
kind = "dummy"
team = 1
at = [[0, -3, 0]]
"""


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "scene.toml").write_text(SCENE)
    return tmp_path / "scene.toml"


def test_an_observation_is_in_the_agents_own_frame(scene):
    env = Environment(scene, group="learners", neighbours=3, rays=4)
    env.reset(seed=1)
    step = env.step(np.zeros((2, 4)))
    seen = dict(zip(env.observation_names, step.observations[0].tolist(), strict=True))
    expected = dict.fromkeys(seen, 0) | {"health": 1, "goal_right": 1, "goal_distance": 9 / 50}
    expected |= {"ray_0": 1, "ray_1": 2 / 5, "ray_2": 1, "ray_3": 1}
    expected |= {"neighbour_0_side": 1, "neighbour_0_ahead": 2 / 5, "neighbour_0_right": 1 / 5}
    expected |= {"neighbour_1_side": -1, "neighbour_1_ahead": -3 / 5}
    assert seen == pytest.approx(expected, abs=0.01)


def test_only_actions_move_a_learner_and_the_reward_is_its_progress(scene):
    env = Environment(scene, group="learners")
    total = np.zeros(2)
    env.reset(seed=1)
    while env.active.any():
        step = env.step([(0, 1, 0, 0), (0, 0, 0, 0)])
        total += step.rewards
    assert (step.terminated.tolist(), step.truncated.tolist(), env.sim.tick) == ([True, False], [False, True], 600)
    assert total == pytest.approx([8 + 10, 0], abs=0.8)
    assert env.learners[1].position[:2] == pytest.approx((1, 2))
    with pytest.raises(UsageError, match="episode is over"):
        env.step(np.zeros((2, 4)))


def test_turning_and_striking_earn_the_damage(scene):
    env = Environment(scene, group="learners", buttons=["strike"], ticks_per_step=30)
    env.step([(0, 0, 1, 0), (0, 0, 0, 0)])
    assert env.learners.yaw == pytest.approx([-np.pi / 2, np.pi / 2], abs=0.01)
    rewards = env.step([(0, 0, 0, 1), (0, 0, 0, 0)]).rewards + env.step(np.zeros((2, 4))).rewards
    lost = np.hypot(9, env.learners[0].position[1]) - 9  # its lunge is across the way to its goal
    assert 3.4 - lost <= rewards[0] <= 3.4
    assert rewards[1] == 0


def test_a_reward_of_ones_own_and_bad_arguments(scene):
    env = Environment(scene, group="learners", reward=lambda env: env.learners.position[:, 1])
    assert env.step(np.zeros((2, 4))).rewards.tolist() == [0, 2]
    for actions in (np.zeros((3, 4)), np.full((2, 4), np.nan), "left"):
        with pytest.raises(UsageError, match=r"shape \(2, 4\)"):
            env.step(actions)
    for options in ({"group": "learner"}, {"buttons": ["jmup"]}):
        with pytest.raises(UsageError, match="Did you mean"):
            Environment(scene, **options)
    with pytest.raises(UsageError, match="Give a function"):
        Environment(scene, reward=3)


def test_python_does_no_more_work_for_more_agents():
    def lines_run(agents):
        env = Environment("crossing", agents=agents)
        lines = []

        def trace(frame, event, argument):
            lines.append(event)
            return trace

        env.step(actions := np.zeros((agents, 4)))
        before = sys.gettrace()
        sys.settrace(trace)
        env.step(actions)
        sys.settrace(before)
        return len(lines)

    assert lines_run(2000) < lines_run(20) + 1000


@pytest.mark.parametrize(
    ("name", "options"),
    [("evacuation", {}), ("siege", {"group": "garrison", "rays": 0}), ("duel", {"buttons": ["strike"]})],
)
def test_pettingzoos_own_tests(name, options):
    tests = pytest.importorskip("pettingzoo.test")
    from warband.adapters.pettingzoo import ScenarioEnv

    def make():
        return ScenarioEnv(name, agents=12, ticks=900, ticks_per_step=15, **options)

    tests.parallel_api_test(make(), num_cycles=100)
    tests.parallel_seed_test(make, num_cycles=20)
    env = make()
    first, second = (env.reset(seed=seed)[0]["agent_0"] for seed in (1, 2))
    assert env.observation_space("agent_0").contains(first)
    assert name == "siege" or first.tolist() != second.tolist()


def test_a_pettingzoo_environment_is_copied_by_starting_afresh():
    pytest.importorskip("pettingzoo")
    from warband.adapters.pettingzoo import ScenarioEnv

    env = ScenarioEnv("evacuation", agents=3, rays=2)
    first = env.reset(seed=1)[0]["agent_2"]
    env.step({})
    for other in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env)):
        assert (other.arrays.sim.tick, env.arrays.sim.tick) == (0, 6)
        assert other.reset(seed=1)[0]["agent_2"].tolist() == first.tolist()


def test_a_pettingzoo_environment_explains_misuse():
    pytest.importorskip("pettingzoo")
    from warband.adapters.pettingzoo import ScenarioEnv

    with pytest.raises(UsageError, match="Give 'rgb_array'"):
        ScenarioEnv("evacuation", render_mode="human")
    with pytest.raises(UsageError, match="Did you mean 'neighbours'"):
        ScenarioEnv("evacuation", neighbors=2)
    env = ScenarioEnv("evacuation", agents=3, render_mode=None)
    for actions, remedy in [
        (None, "Give a dict"),
        ({"agent_0": "left"}, "a number for"),
        ({"agent_0": [0]}, "a number for"),
    ]:
        with pytest.raises(UsageError, match=remedy):
            env.step(actions)
    assert env.arrays.sim.tick == 0


def test_pettingzoos_state_and_pictures():
    pytest.importorskip("pettingzoo")
    from pettingzoo.test.state_test import test_parallel_env

    from warband.adapters.pettingzoo import ScenarioEnv

    env = ScenarioEnv("duel", group="red", render_mode="rgb_array")
    test_parallel_env(env)
    assert env.state_space.contains(env.state())
    assert np.array_equal(env.render(), env.arrays.render())
    assert (copy.deepcopy(env).render_mode, env.metadata["render_fps"]) == ("rgb_array", 10)


def test_supersuits_vector_wrappers_take_it():
    supersuit = pytest.importorskip("supersuit")
    from warband.adapters.pettingzoo import ScenarioEnv

    env = ScenarioEnv("duel", ticks=600, ticks_per_step=30, buttons=["strike"], render_mode="rgb_array")
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(supersuit.black_death_v3(env)), 2)
    first = envs.reset()[0]
    assert not np.array_equal(first[:16], first[16:])
    envs.reset(seed=1)
    steps = [envs.step(actions) for actions in np.random.default_rng(0).uniform(-1, 1, (30, 32, 4))]
    assert any(not observations.any(axis=1).all() and not ended.any() for observations, _, ended, _, _ in steps)
    assert any(ended.all() for _, _, ended, _, _ in steps)
    assert envs.render().shape == (512, 512, 3)


@pytest.mark.parametrize("ticks_per_step", [1, 6, 45])
@pytest.mark.parametrize("first", [1, -0.3])
def test_every_metre_is_rewarded_however_long_a_step_is(scene, ticks_per_step, first):
    """Also those of the first step, and of the one in which it leaves. The goal begins 8 m away."""
    env = Environment(scene, group="learners", ticks_per_step=ticks_per_step)
    total = env.step([(0, first, 0, 0), (0, 0, 0, 0)]).rewards[0]
    while env.active[0]:
        total += env.step([(0, 1, 0, 0), (0, 0, 0, 0)]).rewards[0]
    assert total == pytest.approx(8 + 10, abs=0.25)


def test_a_deep_copy_goes_on_alike_and_by_itself(scene):
    env = Environment(scene, group="learners")
    actions = np.full((2, 4), 0.5)
    env.step(actions)
    other = copy.deepcopy(env)
    ahead = other.step(actions)
    assert (env.sim.tick, other.sim.tick) == (6, 12)
    assert all(map(np.array_equal, ahead, env.step(actions)))
    with pytest.raises(UsageError, match="cannot be pickled"):
        pickle.dumps(env)


@pytest.mark.parametrize("dtype", [complex, str, "datetime64[s]"])
def test_actions_must_be_real_numbers(scene, dtype):
    with pytest.raises(UsageError, match="is an array of"):
        Environment(scene, group="learners").step(np.zeros((2, 4), int).astype(dtype))


def test_a_picture_shows_a_platform_where_it_is(scene):
    lift = {"box": [[10, 10, 0], [18, 18, 1]], "path": [[0, -28, 0]], "speed": 28}
    bare, env = (Environment(scene, ticks_per_step=60, changes=each) for each in ({}, {"level.platforms": [lift]}))
    for row in (85, 435):
        assert (env.render() != bare.render()).any(axis=2)[[row, 520 - row], 430].tolist() == [True, False]
        env.step(np.zeros((3, 4)))
