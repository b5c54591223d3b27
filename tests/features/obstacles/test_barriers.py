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


def _walled_off(sim, yaw, **options):
    """A turned wall of eleven obstacles across the whole floor. `options` gives those of some, by number."""
    along = np.array([-np.sin(yaw), np.cos(yaw), 0])
    centres = np.add((5, 0, 1.5), np.outer(np.arange(-5, 6) * 12, along))
    half = (0.3, 6, 1.5)
    return [
        sim.add_obstacle(centre - half, centre + half, yaw=yaw, **options.get(f"part_{row}", {}))
        for row, centre in enumerate(centres)
    ]


@pytest.mark.parametrize("yaw", [0, 0.5])
@pytest.mark.parametrize("in_the_way", [{}, {"health": 30, "team": 0}])
def test_it_breaks_the_part_of_a_wall_that_it_can_hurt(yaw, in_the_way):
    sim = arena(SAPPER, features=["melee", "navigation", "brains"])
    parts = _walled_off(sim, yaw, part_5=in_the_way, part_3={"health": 30}, part_8={"health": 30})
    crate = sim.add_obstacle((2, -4, 0), (3, -3, 1), health=10)
    sapper = sim.spawn("soldier", (0, 0, 0), brain="sapper")
    sapper.go_to(GOAL)
    wait(sim, 25)
    assert [row for row, part in enumerate(parts) if not part.exists] == [3]
    assert crate.exists
    assert sim.events("arrived").who.tolist() == [sapper.id]


def test_it_passes_over_gates_that_lead_nowhere_and_breaks_two_that_lead_on():
    gateways = [-20, -10, 0, 10]  # the y at which each begins
    edges = np.reshape([-50, *(y + side for y in gateways for side in (0, 3)), 50], (-1, 2)).tolist()
    walls = [((5, south, 0), (7, north, 3)) for south, north in edges]
    yard = [((7, -25, 0), (12, -24, 3)), ((7, -13, 0), (12, -12, 3)), ((11, -24, 0), (12, -16, 3))]
    cell = [((7, 9, 0), (12, 10, 3)), ((7, 13, 0), (12, 14, 3)), ((11, 10, 0), (12, 13, 3))]
    sim = arena(SAPPER, boxes=walls + yard + cell, features=["melee", "navigation", "brains"])
    outer, backed, shortest, blind = (sim.add_obstacle((5, y, 0), (5.3, y + 3, 3), health=30) for y in gateways)
    inner = sim.add_obstacle((11, -16, 0), (11.3, -13, 3), health=30)
    sim.add_obstacle((5.3, -10, 0), (5.6, -7, 3))
    sim.add_obstacle((6.7, 0, 0), (7, 3, 3))
    sapper = sim.spawn("soldier", (0, 0, 0), brain="sapper")
    sapper.go_to(GOAL)
    sim.check_rewind(30)
    wait(sim, 30)
    assert [each.exists for each in (outer, inner, backed, shortest, blind)] == [False, False, True, True, True]
    assert (sim.event_counts()["unreachable"], sim.event_counts()["arrived"]) == (1, 1)


@pytest.mark.parametrize("seed", range(8))
def test_it_gets_through_any_maze_that_is_open_without_its_breakable_walls(seed):
    sim = arena(SAPPER, features=["melee", "navigation", "brains"])
    random = np.random.default_rng(seed)
    room, half_thickness = random.uniform(3, 6), random.uniform(0.1, 0.5)
    breakable = []
    for line, part, is_turned in np.ndindex(5, 4, 2):
        axes = [1, 0, 2] if is_turned else [0, 1, 2]
        centre, half = np.array([(line * room, (part + 0.5) * room, 1.5), (half_thickness, room / 2, 1.5)])[:, axes]
        is_breakable = 0 < line < 4 and random.random() < 0.7
        wall = sim.add_obstacle(
            centre - half, centre + half, health=20 if is_breakable else None, solid=not is_breakable
        )
        breakable += [wall] * is_breakable
    start, goal = (room / 2, room / 2, 0), (3.5 * room, 3.5 * room, 0)
    has_way = sim.path(start, goal, kind="soldier") is not None
    for wall in breakable:
        wall.solid = True
    sim.spawn("soldier", start, brain="sapper").go_to(goal)
    wait(sim, 30)
    assert len(sim.events("arrived")) == has_way


def test_two_teams_each_break_the_gate_of_the_other():
    sim = arena(SAPPER, features=["melee", "navigation", "brains"])
    parts = _walled_off(sim, 0, part_4={"health": 1e4, "team": 0}, part_6={"health": 1e4, "team": 1})
    sappers = [sim.spawn("soldier", (0, team, 0), brain="sapper", team=team) for team in (0, 1)]
    for sapper in sappers:
        sapper.go_to(GOAL)
    wait(sim, 8)
    blows = set(sim.events("obstacle_damaged")[["source", "obstacle"]].tolist())
    assert blows == {(sappers[0].id, parts[6].id), (sappers[1].id, parts[4].id)}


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


@pytest.mark.parametrize("key", ["at", "nearest", "quickest"])
def test_each_who_is_shut_in_says_so_once(tmp_path, key):
    places = [8, 0, 0] if key == "at" else [[8, 0, 0], [-8, 0, 0]]
    script = [{"time": 0.2, "close": ["east", "west"]}, {"time": 2, "open": ["box"]}, {"time": 4, "close": ["box"]}]
    changes = {"groups.0.goals": [{key: places, "within": 1}], "level.obstacles.2.name": "box"}
    sim = _hall(tmp_path, script=script, **changes).start()
    wait(sim, 6)
    assert sorted(sim.events("unreachable").who) == sorted(sim.crowd().id)


def test_one_whose_quickest_exit_is_shut_has_not_failed(tmp_path):
    goals = {"groups.0.goals": [{"quickest": [[8, 0, 0], [-8, 0, 0]], "within": 1}]}
    shed = {"name": "shed", "box": [[5, -4, 0], [12, 4, 3]], "solid": False}
    sim = _hall(tmp_path, script=[{"time": 0.5, "close": ["shed"]}], **goals, **{"level.obstacles.1": shed}).start()
    wait(sim, 20)
    assert (len(sim.events("finished")), len(sim.events("unreachable"))) == (20, 0)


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


def test_nothing_is_broken_when_a_way_has_opened_since_its_order_failed():
    sim = arena(SAPPER, boxes=[WALL[0], ((5, 13, 0), (6, 30, 3))], features=["melee", "navigation", "brains"])
    gate = sim.add_obstacle(*GATE, health=200)
    door = sim.add_obstacle((5, 30, 0), (6, 50, 3))
    sapper = sim.spawn("soldier", (0, 0, 0), brain="sapper")
    sapper.go_to(GOAL)
    sim.step(2)
    assert sapper.goal_status == "unreachable"
    door.remove()
    wait(sim, 8)
    assert gate.health == 200


@pytest.mark.parametrize("or_nearest", [False, True])
@pytest.mark.parametrize("delay", [0, 6, 12, 18])
def test_one_goes_on_whose_barrier_is_broken_just_as_its_order_ends(or_nearest, delay):
    sim = arena(SAPPER, boxes=WALL, features=["melee", "navigation", "brains"])
    gate = sim.add_obstacle(*GATE, health=200, team=1)
    sapper = sim.spawn("soldier", (0, 0, 0), brain="sapper")
    sapper.go_to(GOAL, or_nearest=or_nearest)
    while sapper.goal_status == "going":
        sim.step()
    for _ in range(delay):
        sim.step()
    gate.damage(200)
    wait(sim, 10)
    assert sim.events("arrived").who.tolist() == [sapper.id]
    assert len(sim.events("unreachable")) == 0
