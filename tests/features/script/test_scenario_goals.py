"""Scenario goals: places with no height, the nearest on foot, `or_nearest`, formations and chases."""

import numpy as np
import pytest

import warband as wb
from warband.errors import ContentError

FLOOR = [[-30, -30, -1], [30, 30, 0]]
TOWER = [[8, -2, 0], [12, 2, 5]]
CROWD = "count = 16, start = [[-20, -4, 0], [-12, 4, 0]]"


@pytest.fixture
def scenario(tmp_path):
    def load(text, *boxes, features=("navigation",)):
        head = f"features = {list(features)}\nticks = 2400\nstop.finished = true\nlevel.boxes = {[FLOOR, *boxes]}\n"
        (tmp_path / "mine.toml").write_text(head + text)
        return wb.Scenario.load(tmp_path / "mine.toml")

    return load


def play(scenario, sim=None):
    sim = sim or scenario.start()
    while not scenario.stop_reason(sim):
        sim.step(10)
    assert scenario.stop_reason(sim) == "finished"
    sim.step(120)
    return sim


def counts(sim):
    return [sim.event_counts().get(name, 0) for name in ("finished", "arrived", "unreachable")]


@pytest.mark.parametrize("features", [["navigation"], []])
@pytest.mark.parametrize("goal", ["at = [5, 15]", "nearest = [[5, 15], [-25, -25, 0]]"])
def test_two_numbers_are_a_floor(scenario, goal, features):
    text = f"groups = [{{ at = [[-5, 15, 0], [-5, 15, 5]], goals = [{{ {goal} }}] }}]"
    deck = [[-10, 10, 4.7], [10, 20, 5]]
    sim = play(scenario(text, deck, features=features))
    assert sim.crowd().position == pytest.approx(np.array([(5, 15, 0), (5, 15, 5)]), abs=0.6)


def test_nearest_is_the_nearest_on_foot(scenario):
    text = "groups = [{ at = [[-2, 0, 0]], goals = [{ nearest = [[2, 0], [-1, 4, 9], [-12, 0]] }] }]"
    sim = play(scenario(text, [[0, -15, 0], [0.5, 15, 3]], [[-1.5, 3, 0], [0, 5, 9]]))
    assert sim.crowd().position[0] == pytest.approx((-12, 0, 0), abs=0.6)


def test_many_take_the_exits_that_are_nearest_on_foot(scenario):
    exits = np.array([(2, 0, 0), (-25, 20, 0), (-25, -20, 0), (25, 25, 0)])
    goals = f'goals = [{{ nearest = {exits.tolist()}, within = 1 }}], then = "leave"'
    loaded = scenario(
        f"groups = [{{ count = 300, {goals}, start = [[-28, -28, 0], [28, 28, 0]] }}]", [[0, -22, 0], [0.5, 22, 3]]
    )
    sim = loaded.start()
    crowd = sim.crowd()
    paths = [sim.level.paths(crowd.position, each) for each in exits]
    lengths = np.array([[np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in each] for each in paths])
    rows = {who: row for row, who in enumerate(crowd.id.tolist())}
    detours = []
    while not loaded.stop_reason(sim):
        sim.step(30)
        arrived = sim.events("arrived")
        for who, goal in zip(arrived.who.tolist(), arrived.position, strict=True):
            taken = np.linalg.norm(exits - goal, axis=1).argmin()
            detours.append(lengths[taken, rows[who]] - lengths[:, rows[who]].min())
    assert counts(sim) == [300, 300, 0]
    assert max(detours) < 1.5


@pytest.mark.parametrize("goal", ["at = [9, 0]", "nearest = [[9, 0], [11, 0]]", 'at = [9, 0], formation = "line"'])
@pytest.mark.parametrize(("or_nearest", "expected"), [("true", [1, 1, 0]), ("false", [0, 0, 1])])
def test_or_nearest(scenario, goal, or_nearest, expected):
    sim = play(scenario(f"groups = [{{ at = [[0, 0, 0]], goals = [{{ {goal}, or_nearest = {or_nearest} }}] }}]", TOWER))
    assert counts(sim) == expected
    assert sim.crowd().position[0, 0] == pytest.approx(7.4 * expected[0], abs=0.6)


@pytest.mark.parametrize("shape", ["block", "line", "column", "wedge", "circle"])
def test_a_formation_is_the_one_that_python_gives(scenario, shape):
    goal = f'at = [5, 2], formation = "{shape}", spacing = 1.5, yaw_deg = 90'
    loaded = scenario(f"groups = [{{ at = [[25, 25, 0]] }}, {{ {CROWD}, goals = [{{ {goal} }}] }}]")
    scripted = loaded.start()
    crowd = scripted.crowd()[1:]
    by_hand = wb.Simulation(scripted.level, features=["navigation"])
    twins = by_hand.spawn_many("soldier", crowd.position, yaw=crowd.yaw)
    twins.go_to((5, 2), formation=shape, spacing=1.5, yaw=np.pi / 2)
    play(loaded, scripted)
    by_hand.step(scripted.tick)
    assert counts(scripted) == [16, 16, 0]
    assert crowd.position == pytest.approx(twins.position, abs=0.6)
    assert np.sin(crowd.yaw).min() > 0.999


def test_a_formation_after_a_waypoint_faces_the_way_it_came_and_survives_a_load(scenario, tmp_path):
    goals = '{ at = [0, 0], within = 3 }, { at = [0, 20], formation = "line" }'
    loaded = scenario(f"groups = [{{ {CROWD}, goals = [{goals}] }}]")
    sim = loaded.start()
    sim.step(150)
    sim.save(tmp_path / "a.warband")
    other = play(loaded, wb.Simulation.load(tmp_path / "a.warband", threads=2))
    assert play(loaded, sim).checksum() == other.checksum()
    x, y, _ = sim.crowd().position.T
    assert np.sort(x) == pytest.approx((np.arange(16) - 7.5) * 1.36, abs=0.5)
    assert y == pytest.approx(np.full(16, 20), abs=0.5)


def test_a_cue_for_all_makes_one_formation(scenario):
    cue = '{ time = 0.5, goals = [{ at = [0, 0], formation = "line", spacing = 2, yaw_deg = 0 }] }'
    sim = play(scenario(f"groups = [{{ at = [[-9, 3, 0], [-9, -3, 0]] }}, {{ at = [[-9, 0, 0]] }}]\nscript = [{cue}]"))
    assert sim.crowd().position[:, 1] == pytest.approx([2, -2, 0], abs=0.4)


def test_a_chase_takes_the_nearest_and_then_the_next(scenario):
    loaded = scenario("""
        groups = [
            { name = "prey", at = [[-20, 0, 0], [8, 0, 0]] },
            { at = [[0, 0, 0]], goals = [{ chase = "prey", speed = 5 }, { at = [0, 9] }] },
        ]
    """)
    sim = loaded.start()
    far, near, hunter = sim.crowd()
    sim.step(180)
    assert hunter.position[0] == pytest.approx(6.7, abs=0.4)
    near.apply_effect("damage", amount=1000)
    sim.step(420)
    assert np.linalg.norm(hunter.position - far.position) < 1.6
    assert counts(sim) == [0, 0, 0]
    far.despawn()
    assert counts(play(loaded, sim)) == [1, 2, 0]
    assert hunter.position == pytest.approx((0, 9, 0), abs=0.6)


def test_a_chase_of_nobody_is_done_at_once(scenario):
    text = f'groups = [{{ name = "prey", count = 0 }}, {{ {CROWD}, goals = [{{ chase = "prey" }}], then = "leave" }}]'
    sim = play(scenario(text))
    assert (counts(sim), len(sim.crowd())) == ([16, 16, 0], 0)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("at = [1]", r"\[x, y\] for the floor"),
        ("nearest = [[1, 2, 3, 4]]", r"\[x, y\] for the floor"),
        ('at = [1, 2], chase = "prey"', "exactly one of"),
        ('chase = "pray"', "no group has this `name`.*prey"),
        ('chase = "hunters"', "cannot chase itself"),
        ('chase = "prey", or_nearest = true', "Leave `or_nearest` out"),
        ('chase = "prey", formation = "line"', "Give it `at`"),
        ('at = [1, 2], formation = "wedg"', "wedge"),
        ('at = [1, 2], formation = "line", spacing = 0.5', "0.68 m across"),
        ("at = [1, 2], yaw_deg = 0", "for a formation"),
    ],
)
@pytest.mark.parametrize("in_cue", [False, True])
def test_mistakes_are_explained(scenario, goal, message, in_cue):
    goals = f"goals = [{{ {goal} }}]"
    own, script = ("", f'script = [{{ group = "hunters", {goals} }}]') if in_cue else (f", {goals}", "")
    with pytest.raises(ContentError, match=message):
        scenario(f'groups = [{{ name = "prey" }}, {{ name = "hunters"{own} }}]\n{script}')


@pytest.mark.parametrize("deck", ["obstacles", "platforms"])
@pytest.mark.parametrize("goal", ["at = [5, 3]", 'at = [5, 3], formation = "line"'])
def test_two_numbers_are_the_deck_that_it_is_on(scenario, deck, goal):
    text = f"level.{deck} = [{{ box = [[-9, -9, 4], [9, 9, 5]] }}]\n"
    text += f"groups = [{{ at = [[-5, 0, 5]], goals = [{{ {goal} }}] }}]"
    sim = play(scenario(text))
    assert counts(sim) == [1, 1, 0]
    assert sim.crowd().position[0] == pytest.approx((5, 3, 5), abs=1)


@pytest.mark.parametrize("key", ["nearest", "quickest"])
@pytest.mark.parametrize("support", ["obstacles", "platforms"])
def test_places_with_no_height_are_on_obstacles_and_platforms_too(scenario, key, support, tmp_path):
    text = f"level.{support} = [{{ box = [[-10, 10, 4.7], [10, 20, 5]] }}]\n"
    text += f"groups = [{{ at = [[-5, 15, 0], [-5, 15, 5]], goals = [{{ {key} = [[5, 15], [-25, -25]] }}] }}]"
    loaded = scenario(text)
    loaded.start().save(tmp_path / "start.save")
    sim = play(loaded, wb.Simulation.load(tmp_path / "start.save"))
    assert sim.crowd().position == pytest.approx(np.array([(5, 15, 0), (5, 15, 5)]), abs=0.6)
