"""Brains that break what bars their way, and scripts that open and close obstacles."""

import numpy as np
import pytest

import warband as wb
from tests.features.arena import arena, wait
from warband.errors import ContentError, LimitError

SAPPER = {
    "brains": {
        "sapper": {
            "states": {
                "march": {"move": "wander", "rules": {"barred": {"barred": True, "pick": True, "go": "batter"}}},
                "batter": {
                    "move": "approach",
                    "distance": 1.0,
                    "face_target": True,
                    "obeys": False,
                    "rules": {
                        "broken": {"target": {"exists": False}, "go": "march"},
                        "strike": {"target": {"within": 1.5}, "press": ["strike"]},
                    },
                },
            }
        }
    }
}
# A wall across the whole floor, with a gateway far to one side of the straight line to the goal.
WALL = [((5, -50, 0), (6, 10, 3)), ((5, 13, 0), (6, 50, 3))]
GATE = (5, 10, 0), (5.3, 13, 3)
GOAL = (9, 0, 0)


@pytest.mark.parametrize("or_nearest", [False, True])
def test_a_squad_breaks_the_gates_that_bar_its_way_and_goes_on(or_nearest):
    sim = arena(SAPPER, boxes=WALL, features=["melee", "navigation", "brains"])
    gates = [sim.add_obstacle(*GATE, health=200, team=1), sim.add_obstacle((5.8, 10, 0), (6, 13, 3), health=50)]
    crate = sim.add_obstacle((2, -4, 0), (3, -3, 1), health=10)
    squad = sim.spawn_many("soldier", [(0, y, 0) for y in range(3)], brain="sapper")
    squad.go_to(GOAL, within=2, or_nearest=or_nearest)
    arrived = set()
    for _ in range(100):
        sim.step(15)
        arrived |= {each.who for each in sim.events("arrived") if sim.character(each.who).position[0] > 6}
    assert [each.exists for each in (*gates, crate)] == [False, False, True]
    assert arrived == set(squad.id)


def test_a_gate_of_its_own_team_is_left_alone():
    sim = arena(SAPPER, boxes=WALL, features=["melee", "navigation", "brains"])
    sim.add_obstacle(*GATE, health=200, team=0)
    sim.spawn("soldier", (0, 0, 0), brain="sapper").go_to(GOAL)
    wait(sim, 8)
    assert len(sim.events("unreachable")) == 1
    assert len(sim.events("strike")) == 0


def test_with_no_navigation_it_breaks_what_it_walks_into():
    sim = arena(SAPPER, features=["melee", "brains"])
    fence = sim.add_obstacle((5, -50, 0), (5.2, 50, 0.8), health=60)
    sim.spawn("soldier", (0, 0, 0), brain="sapper").go_to(GOAL)
    wait(sim, 8)
    assert not fence.exists
    assert len(sim.events("arrived")) == 1


HALL = """
ticks = 3000
features = ["navigation", "brains"]
stop.finished = true

[level]
boxes = [
    [[-20, -20, -1], [20, 20, 0]],
    [[-5.2, -5.2, 0], [5.2, -5, 3]], [[-5.2, 5, 0], [5.2, 5.2, 3]],
    [[-5.2, -5, 0], [-5, -1, 3]], [[-5.2, 1, 0], [-5, 5, 3]], [[5, -5, 0], [5.2, -1, 3]], [[5, 1, 0], [5.2, 5, 3]],
]
obstacles = [
    { name = "west", box = [[-5.2, -1, 0], [-5, 1, 3]], solid = false },
    { name = "east", box = [[5, -1, 0], [5.2, 1, 3]], solid = false },
    { box = [[1, -5, 0], [3, -2, 3]] },
]

[[groups]]
kind = "civilian"
brain = "pedestrian"
count = 20
start = [[0, -5, 0], [3, 5, 0]]
goals = [{ at = [8, 0, 0], within = 1 }]
then = "leave"
"""


def _hall(tmp_path, **changes):
    (tmp_path / "hall.toml").write_text(HALL)
    return wb.Scenario.load(tmp_path / "hall.toml", changes=changes)


def _run(scenario):
    sim = scenario.start()
    finished = []
    while not scenario.stop_reason(sim):
        sim.step()
        finished += [(sim.tick, each.exit) for each in sim.events("finished")]
    return np.reshape(finished, (-1, 2)).T


def test_a_group_that_is_shut_in_goes_on_when_a_door_opens(tmp_path):
    ticks, _ = _run(_hall(tmp_path, script=[{"close": ["east", "west"]}, {"time": 10, "open": ["east"]}]))
    assert len(ticks) == 20
    assert 600 < ticks.min() < 900


def test_a_run_ends_when_no_door_will_open(tmp_path):
    scenario = _hall(tmp_path, script=[{"time": 0.5, "close": ["east", "west"]}])
    sim = scenario.start()
    wait(sim, 4)
    assert scenario.stop_reason(sim) == "finished"


@pytest.mark.parametrize("key", ["nearest", "quickest"])
def test_those_whose_exit_is_shut_choose_another(tmp_path, key):
    """The place beyond the shut door can still be reached, round the outside."""
    goals = {"groups.0.goals": [{key: [[8, 0, 0], [-8, 0, 0]], "within": 1}]}
    _, exits = _run(_hall(tmp_path, script=[{"time": 0.5, "close": ["east"]}], **goals))
    assert exits.tolist() == [1] * 20


def test_arrivals_keep_out_of_an_obstacle_that_has_closed(tmp_path):
    cover = {"name": "cover", "box": [[-1, -5, 0], [4, 3, 3]], "solid": False}
    changes = {"groups.0.rate": 20, "level.obstacles": [cover], "script": [{"close": ["cover"]}]}
    sim = _hall(tmp_path, **changes).start()
    for _ in range(60):
        sim.step()
        assert (sim.crowd().position[:, 1] > 3.15).all()
    assert len(sim.crowd()) > 10


def test_nobody_is_scattered_into_an_obstacle(tmp_path):
    _, positions = _hall(tmp_path).lay_out()
    assert not ((positions[:, 0] > 0.85) & (positions[:, 1] < -1.85)).any()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"script": [{"open": ["eastt"]}]}, "no obstacle.*east"),
        ({"script": [{"open": ["east"], "close": ["east"]}]}, "both"),
        ({"script": [{"open": ["east"], "group": "0"}]}, "time alone"),
        ({"level.obstacles.0.name": "east"}, "two obstacles"),
        ({"level.obstacles.0.box": [[0, 0, 0], [1, 1, 0]]}, "flat"),
        ({"level.obstacles.0.team": 1}, "no health"),
    ],
)
def test_mistakes_are_reported(tmp_path, changes, words):
    with pytest.raises(ContentError, match=words):
        _hall(tmp_path, **changes)


def test_an_obstacle_far_outside_the_level_is_refused(tmp_path):
    with pytest.raises(LimitError, match=r"obstacles\[0\]"):
        _hall(tmp_path, **{"level.obstacles.0.box": [[5000, 0, 0], [5001, 1, 1]]}).start()


def test_obstacles_are_stretched_with_the_level():
    gate = wb.Scenario.load("siege", agents=2400).start().obstacle("gate")
    assert (gate.size.tolist(), gate.centre.tolist()) == ([1, 10, 4], [-17.5, 0, 2])


def test_the_besiegers_break_in_alike_on_any_threads_and_across_a_save(tmp_path):
    scenario = wb.Scenario.load("siege", agents=150)
    sim, threaded = scenario.start(), scenario.start(threads=2)
    attackers = sim.crowd()[sim.crowd().team == 1]
    sim.check_rewind(40)
    sim.save(tmp_path / "siege.save")
    while len(sim.obstacles()) == 2:
        assert attackers.position[:, 0].max() < -8.5
        assert sim.tick < 1500
        sim.step(5)
    sim.step(300)
    assert (attackers.position[:, 0] > -7).sum() > 10
    for other in threaded, wb.Simulation.load(tmp_path / "siege.save"):
        other.step(sim.tick - other.tick)
        assert other.checksum() == sim.checksum()
