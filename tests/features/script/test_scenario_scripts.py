"""Scenario scripts: cues, goals and stop conditions."""

import math

import numpy as np
import pytest

import warband as wb
from warband.errors import ContentError, LimitError

FLOOR = "[[-20, -20, -1], [20, 20, 0]]"


@pytest.fixture
def scenario(tmp_path):
    def load(text, boxes=FLOOR, features=("navigation",), **options):
        (tmp_path / "mine.toml").write_text(f"features = {list(features)}\nlevel.boxes = [{boxes}]\n{text}")
        return wb.Scenario.load(tmp_path / "mine.toml", **options)

    return load


def play(scenario, sim=None, stride=1):
    sim = sim or scenario.start()
    while not scenario.stop_reason(sim):
        sim.step(stride)
    return sim


BUG_REPORT = """
groups = [{ name = "hero", at = [[0, 0, 0]], yaw_deg = 90 }, { name = "other", at = [[5, 0, 0]], yaw_deg = 0 }]
script = [
    { group = "hero", tick = 3, steer = { forward = 0.5, right = 0.25, yaw_deg = 180 } },
    { group = "hero", time = 0.5, press = ["jump"] },
    { group = "hero", tick = 100, hold = ["crouch"] },
    { group = "hero", tick = 130, release = ["crouch"] },
    { group = "other", tick = 40, launch = [1, 0, 4] },
    { time = 1, every = 0.5, until = 2, effect = "damage", magnitudes.amount = 7 },
]
"""


def test_a_script_does_what_the_same_calls_from_python_do(scenario):
    scripted = scenario(BUG_REPORT).start()
    by_hand = wb.Simulation(scripted.level, features=["navigation"])
    hero, other = both = by_hand.spawn_many("soldier", [(0, 0, 0), (5, 0, 0)], yaw=[math.pi / 2, 0])
    calls = {
        3: lambda: hero.steer(0.5, 0.25, math.pi),
        30: lambda: hero.press("jump"),
        40: lambda: other.launch((1, 0, 4)),
        100: lambda: hero.hold("crouch"),
        130: lambda: hero.release("crouch"),
    } | dict.fromkeys((60, 90, 120), lambda: both.apply_effect("damage", amount=7))
    for tick in range(200):
        calls.get(tick, lambda: None)()
        by_hand.step()
        scripted.step()
        assert scripted.crowd().position.tolist() == both.position.tolist(), tick
    assert scripted.crowd().attribute("health").tolist() == [79, 79]
    assert hero.position[0] < -5


def test_a_script_goes_on_after_a_rewind_a_load_and_a_replay(scenario, tmp_path):
    sim = scenario(BUG_REPORT).start()
    with sim.record(tmp_path / "a.rec"):
        sim.step(20)
        snapshot = sim.snapshot()
        sim.save(tmp_path / "a.warband")
        sim.step(150)
    expected = sim.checksum()
    assert wb.Simulation.replay(tmp_path / "a.rec").checksum() == expected
    sim.restore(snapshot)
    for each in (sim, wb.Simulation.load(tmp_path / "a.warband")):
        each.step(150)
        assert (each.checksum(), each.event_counts()["damaged"] >= 6) == (expected, True)


def test_cues_pick_by_place_and_can_respawn_and_remove(scenario):
    sim = scenario("""
        groups = [{ at = [[0, 0, 0], [5, 0, 0], [10, 0, 0]] }]
        script = [
            { inside = [[-1, -1, 0], [6, 1, 0]], effect = "damage", magnitudes.amount = 500 },
            { tick = 5, inside = [[4, -1, 0], [6, 1, 0]], respawn = true },
            { tick = 5, inside = [[9, -1, 0], [11, 1, 0]], leave = true },
        ]
    """).start()
    crowd = sim.crowd()
    sim.step(5)
    assert crowd.alive.tolist() == [False, False, True]
    sim.step(5)
    assert (crowd.alive.tolist(), crowd.exists.tolist()) == ([False, True, False], [True, True, False])


def test_goals_are_taken_in_turn_and_the_run_stops_when_all_are_done(scenario):
    loaded = scenario("""
        stop.finished = true
        [[groups]]
        name = "walkers"
        at = [[-1, 0, 0], [1, 0, 0]]
        goals = [{ nearest = [[-5, 0, 0], [5, 0, 0]], speed = 2 }, { box = [[-20, 4, 0], [20, 9, 2]], speed = 2 }]
    """)
    sim = play(loaded)
    assert loaded.stop_reason(sim) == "finished"
    assert sim.crowd().position == pytest.approx(np.array([(-4.7, 4, 0), (4.7, 4, 0)]), abs=0.35)
    assert sim.tick / 60 == pytest.approx((3.5 + 4) / 2, abs=0.5)
    assert set(sim.events("finished").group) == {"walkers"}


def test_a_patrol_repeats_until_an_event_count_stops_it(scenario):
    goals = "[{ at = [4, 0, 0] }, { at = [0, 0, 0] }]"
    loaded = scenario(f"stop.events.finished = 3\ngroups = [{{ at = [[0, 0, 0]], goals = {goals}, then = 'repeat' }}]")
    sim = play(loaded)
    assert (loaded.stop_reason(sim), sim.event_counts()["arrived"]) == ("events.finished", 6)


def test_one_with_no_path_to_its_goal_does_not_hold_up_the_stop(scenario):
    text = "stop.finished = true\ngroups = [{ at = [[0, 0, 0]], goals = [{ at = [50, 0, 0] }], then = 'leave' }]"
    sim = play(scenario(text, f"{FLOOR}, [[45, -5, -1], [55, 5, 0]]"))
    assert (sim.tick < 60, sim.event_counts()["unreachable"], len(sim.crowd())) == (True, 1, 1)


def test_the_run_stops_when_one_team_is_left(scenario):
    loaded = scenario("stop.teams_left = 1\ngroups = [{ count = 2 }, { count = 1, team = 5 }]")
    sim = loaded.start()
    for victim, reason in ((0, None), (2, "teams_left")):
        sim.crowd()[victim].apply_effect("damage", amount=500)
        sim.step()
        assert loaded.stop_reason(sim) == reason


def test_groups_start_in_their_boxes_on_their_storeys_and_apart(scenario):
    groups = """groups = [
        { share = 1 }, { share = 3, start = [[0, 0, 0], [10, 10, 0]] },
        { count = 20, start = [[0, 0, 3], [10, 10, 4]] }, { at = [[5, 5, 0]] },
    ]"""
    boxes = f"{FLOOR}, [[0, 0, 2.8], [10, 10, 3]], [[1, 1, 0], [4, 4, 2.8]]"
    at = scenario(groups, boxes, agents=101).start().crowd().position
    assert ((at[20:, :2] >= 0) & (at[20:, :2] <= 10)).all()
    assert at[20:, 2].round(2).tolist() == [0] * 60 + [3] * 20 + [0]
    assert not ((at[20:80, :2] > 0.8) & (at[20:80, :2] < 4.2)).all(axis=1).any()  # in the pillar
    assert (np.linalg.norm(at[:, None] - at, axis=2) + np.eye(101)).min() >= 0.68
    with pytest.raises(LimitError, match=r"groups\[1\].start: It has standing room for about"):
        scenario(groups, boxes, agents=401).start()


def test_the_level_and_every_place_stretch_with_the_agents(scenario):
    text = """
        level.fits = 2
        level.stretch = "y"
        level.volumes = [{ kind = "water", box = [[1, 1, 0], [2, 2, 1]] }]
        level.platforms = [{ box = [[5, 5, 0], [6, 6, 1]], path = [[0, 1, 2]], spin_deg = 180 }]
        stop.finished = true
        groups = [{ start = [[-9, 1, 0], [-5, 2, 0]], goals = [{ box = [[-20, 4, 0], [0, 9, 2]] }] }]
    """
    loaded = scenario(text, agents=6)
    sim = loaded.start()
    (volume,) = sim.level.volumes
    (platform,) = sim.level.platforms
    assert sim.level.bounds[1].tolist() == [20, 60, 0]
    assert (tuple(volume.high), platform.path.tolist(), platform.spin) == ((2, 6, 1), [[0, 3, 2]], math.pi)
    assert (np.abs(sim.crowd().position[:, 1] - 4.5) <= 1.5).all()
    assert (play(loaded, sim).crowd().position[:, 1] >= 11.5).all()  # the last in may nudge the first


def test_changes_set_any_key(scenario):
    changes = {"groups.1.share": 3, "overrides.kinds.soldier.radius": 0.25}
    assert scenario("groups = [{}, {}]", agents=8, changes=changes).settings.group_sizes() == [2, 6]
    with pytest.raises(ContentError, match="groups has no '2'"):
        scenario("groups = [{}, {}]", changes={"groups.2.share": 3})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("script = [{ press = ['jmup'] }]", r'script\[0\].press\[0\] = "jmup".*mean \'jump\''),
        ("script = [{ group = 'heroes', leave = true }]", "mean 'hero'"),
        ("script = [{ time = 1 }]", "does nothing"),
        ("script = [{ time = 2, every = 1, until = 1, leave = true }]", "before the cue's own time"),
        ("script = [{ effect = 'damage' }]", r"takes the `magnitudes` \['amount'\]"),
        ("script = [{ effect = 'damage', magnitudes.amount = -1 }]", "makes the damage negative"),
        ("script = [{ goals = [{ within = 1 }] }]", "exactly one of"),
        ("script = [{ goals = [{ box = [[1, 0, 0], [0, 1, 1]] }] }]", "lowest corner first"),
        ("stop.events.kills = 3", "mean 'kill'"),
        ("stop.finished = true", "nobody has `goals`"),
        ("agents = 3", "counts add up to 2"),
        ("level.up = 'z'", "`up` is for a level from `file`"),
    ],
)
def test_bad_scripts(scenario, text, message):
    with pytest.raises(ContentError, match=message):
        scenario(f"groups = [{{ name = 'hero', count = 2 }}]\n{text}")


def test_a_rider_that_leaves_takes_its_mount_along(scenario):
    text = "groups = [{ at = [[0, 0, 0]] }]\nscript = [{ tick = 5, press = ['mount'] }, { time = 4, leave = true }]"
    sim = scenario(text, features=["mounts"]).start()
    sim.step(240)
    assert len(sim.crowd()) == 2
    sim.step(240)
    sim.validate()
    assert len(sim.crowd()) == 0


@pytest.mark.parametrize("name", ["evacuation", "crossing", "parkour"])
@pytest.mark.parametrize("agents", [30, 500])
def test_everyone_gets_through(name, agents):
    loaded = wb.Scenario.load(name, agents=agents)
    sim = play(loaded, stride=30)
    counts = sim.event_counts()
    assert (loaded.stop_reason(sim), counts["finished"], len(sim.crowd())) == ("finished", agents, 0)
    assert counts["jump"] >= 4 * agents if name == "parkour" else counts["jump"] == 0


def test_the_siege_is_fought_out_inside_the_walls():
    loaded = wb.Scenario.load("siege", agents=200)
    crowd = play(loaded, stride=30).crowd()
    fallen = crowd[~crowd.alive & (crowd.team == 0)]
    assert len(fallen) > 40
    assert (fallen.position[:, 0] > -9).mean() > 0.5
