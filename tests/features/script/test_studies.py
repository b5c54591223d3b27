"""Arrivals, delays, paces, waits, the quickest exit and measures."""

import math
from collections import Counter
from statistics import NormalDist

import numpy as np
import pytest

import warband as wb
from warband.adapters.learning import Environment
from warband.components.goal import Goal
from warband.errors import ContentError, LimitError, UsageError

HEAD = 'features = ["navigation", "brains"]\nstop.finished = true\n'
FIELD = "level.boxes = [[[-60, -60, -1], [60, 60, 0]]]\n"
PEOPLE = '[[groups]]\nkind = "civilian"\nbrain = "pedestrian"\n'


@pytest.fixture
def scenario(tmp_path):
    def load(text, **options):
        (tmp_path / "mine.toml").write_text(HEAD + text)
        return wb.Scenario.load(tmp_path / "mine.toml", **options)

    return load


def hall(first=(17.5, 18.5), second=(23.5, 24.5), count=500, length=30):
    """A hall 20 m deep, with two doors in its north wall. A fence parts the yards behind them."""
    walls = [(-1, -1, length + 1, 0), (-1, 0, 0, 26), (length, 0, length + 1, 26), (20.9, 20, 21.1, 26)]
    walls += [(0, 20, first[0], 20.3), (first[1], 20, second[0], 20.3), (second[1], 20, length, 20.3)]
    boxes = [[[-1, -1, -1], [length + 1, 26, 0]], *([[x0, y0, 0], [x1, y1, 3]] for x0, y0, x1, y1 in walls)]
    places = [[sum(door) / 2, 23, 0] for door in (first, second)]
    return f"""ticks = 24000
level.boxes = {boxes}
{PEOPLE}count = {count}
start = [[0, 0, 0], [19, 19.8, 0]]
goals = [{{ quickest = {places}, within = 1.5 }}]
then = "leave"
"""


def evacuate(scenario, on_second=lambda sim: None):
    """The simulation at its end, how many took each exit, and how often each changed its mind."""
    sim = scenario.start()
    exits, switches, targets = Counter(), Counter(), {}
    while not scenario.stop_reason(sim):
        on_second(sim)
        sim.step(60)
        exits.update(sim.events("finished").exit.tolist())
        for ids, goals in sim.world.query(Goal):
            for who, x in zip(ids.tolist(), goals["position"][:, 0].tolist(), strict=True):
                switches[who] += targets.get(who, x) != x
                targets[who] = x
    assert scenario.stop_reason(sim) == "finished"
    return sim, exits, np.array(list(switches.values()))


def test_a_queue_sends_people_to_a_second_exit_and_few_come_back(scenario):
    _, exits, switches = evacuate(scenario(hall()))
    assert exits.total() == 500
    assert 125 < exits[1] < 300
    assert (switches > 1).mean() < 0.15
    assert (switches > 2).mean() < 0.02


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ({"count": 12}, 0, 0),  # no queue
        ({"count": 150, "first": (15, 18.5), "second": (73.5, 74.5), "length": 80}, 0, 0),  # not worth the walk
        ({"count": 300, "second": (22.5, 26)}, 0.55, 0.85),  # it passes over twice as many
        ({"count": 40, "first": (17.95, 18.05)}, 1, 1),  # nobody fits through the first
    ],
)
def test_the_second_exit_takes_the_share_that_saves_time(scenario, options, low, high):
    sim, exits, _ = evacuate(scenario(hall(**options)))
    assert (exits.total(), sim.event_counts()["unreachable"]) == (options["count"], 0)
    assert low <= exits[1] / options["count"] <= high


def test_an_exit_that_turns_out_to_be_blocked_is_dropped(scenario):
    def block(sim):
        if sim.tick == 0:
            sim.spawn("soldier", at=(18, 20.15, 0))

    _, exits, _ = evacuate(scenario(hall(count=2)), block)
    assert exits == {1: 2}


def test_with_no_way_to_any_exit_each_gives_up_once(scenario):
    sim, exits, _ = evacuate(scenario(hall((17.95, 18.05), (23.95, 24.05), count=5)))
    assert (exits.total(), sim.event_counts()["unreachable"]) == (0, 5)


@pytest.mark.parametrize("tick_rate", [60, 10])
@pytest.mark.parametrize("rate", [0.7, 45])
def test_arrivals_come_at_their_rate_and_the_run_waits_for_them(scenario, rate, tick_rate):
    count = math.ceil(rate * 12)
    text = f"tick_rate = {tick_rate}\n{FIELD}{PEOPLE}team = 3\ncount = {count}\nrate = {rate}\n"
    study = scenario(text + "start = [[-40, -40, 0], [40, 40, 0]]\ngoals = [{ box = [[-50, -50, 0], [50, 50, 1]] }]")
    sim = study.start()
    while not study.stop_reason(sim):
        sim.step()
        assert len(sim.crowd()) == min(math.floor(sim.tick / tick_rate * rate + 1e-6) + 1, count)
    assert (study.stop_reason(sim), sim.event_counts()["finished"]) == ("finished", count)
    assert set(sim.crowd().team.tolist()) == {3}
    sim.validate()


def test_arrivals_wait_for_room_and_do_not_rush_in_afterwards(scenario):
    text = f"{FIELD}[[groups]]\nkind = 'civilian'\ncount = 40\nrate = 5\nstart = [[0, 0, 0], [1, 1, 0]]\n"
    study = scenario(text + "[[script]]\ntime = 6\nleave = true\n[[script]]\ntime = 8\ngoals = [{ at = [9, 0] }]")
    sim = study.start()
    sim.step(359)
    places = sim.crowd().position
    assert 3 <= len(places) <= 12
    assert (np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(places))).min() >= 0.4
    sim.step(25)
    assert 2 <= len(sim.crowd()) <= 3
    while not study.stop_reason(sim):
        sim.step(60)
    assert sim.event_counts()["finished"] == 40 - len(places)  # those who came after the cue took its goals too


def test_a_team_that_is_yet_to_arrive_has_not_lost(scenario):
    text = "stop.teams_left = 1\nscript = [{ group = '1', every = 1.5, leave = true }]\n"
    text += "groups = [{ at = [[0, 0, 0]], goals = [{ at = [1, 0], wait = 99 }] }, { team = 1, count = 3, rate = 0.5 }]"
    waves = scenario(FIELD + text)
    sim = waves.start()
    while not waves.stop_reason(sim):
        sim.step()
    assert (waves.stop_reason(sim), sim.tick) == ("teams_left", 4.5 * 60 + 1)


def test_learners_are_there_from_the_start_and_others_may_arrive(scenario):
    path = scenario(f"{FIELD}groups = [{{ count = 3, rate = 9 }}, {{ count = 2, goals = [{{ at = [0, 0] }}] }}]").path
    assert len(Environment(path, group="1")) == 2
    with pytest.raises(UsageError, match="`rate`"):
        Environment(path)


def moments(scenario, keys, count=1500, seconds=12):
    """When each of a sparse crowd first moves, and its last speed."""
    text = f"{FIELD}[[groups]]\nkind = 'civilian'\ncount = {count}\nstart = [[-50, -50, 0], [0, 50, 0]]\n{keys}\n"
    blind = {"overrides.kinds.civilian.avoidance.sight": 0, "overrides.kinds.civilian.blocking": "nobody"}
    sim = scenario(text + "goals = [{ box = [[55, -60, 0], [60, 60, 1]] }]", changes=blind).start()
    crowd = sim.crowd()
    started = np.full(count, np.inf)
    for _ in range(seconds * 10):
        sim.step(6)
        started = np.minimum(started, np.where(crowd.velocity[:, 0] > 0, sim.tick / 60 - 0.05, np.inf))
    return started, np.linalg.norm(crowd.velocity, axis=1)


def truncated(cdf, low, high):
    return lambda x: (cdf(x) - cdf(low)) / (cdf(high) - cdf(low))


@pytest.mark.parametrize(
    ("distribution", "cdf"),
    [
        ("{ uniform = [0.5, 2.5] }", lambda x: (x - 0.5) / 2),
        ("{ normal = [1.34, 0.6], within = [1, 2.2] }", truncated(NormalDist(1.34, 0.6).cdf, 1, 2.2)),
        ("{ lognormal = [0.1, 0.25] }", lambda x: NormalDist(0.1, 0.25).cdf(math.log(x))),
    ],
)
def test_paces_follow_their_distribution(scenario, distribution, cdf):
    speeds = np.sort(moments(scenario, f"pace = {distribution}", seconds=2)[1])
    assert np.abs(np.array([cdf(speed) for speed in speeds]) - np.linspace(0, 1, len(speeds))).max() < 0.05


def test_delays_follow_theirs_and_are_never_negative(scenario):
    started, speeds = moments(scenario, "delay = { normal = [1, 2] }\npace = 1.1")
    cdf = truncated(NormalDist(1, 2).cdf, 0, 99)
    for time in (0.5, 1, 2, 4):
        assert (started < time).mean() == pytest.approx(cdf(time), abs=0.05)
    assert speeds == pytest.approx(1.1, abs=0.02)


def test_a_wait_comes_between_two_goals(scenario):
    goals = "goals = [{ at = [4, 0], wait = 5 }, { at = [8, 0], wait = { uniform = [2, 2] }, speed = 1 }]"
    study = scenario(f"{FIELD}{PEOPLE}at = [[0, 0, 0]]\npace = 2\ndelay = 1\n{goals}")
    sim = study.start()
    times = []
    while not study.stop_reason(sim):
        sim.step()
        times += [sim.tick / 60] * (len(sim.events("arrived")) + len(sim.events("finished")))
    assert np.diff([0, *times]) == pytest.approx([1 + 3.5 / 2, 5 + 4 / 1, 2], abs=0.4)


def test_those_who_have_yet_to_set_out_let_others_past(scenario):
    level = "level.boxes = [[[-2, -2, -1], [22, 2, 0]], [[-2, -2, 0], [22, -0.5, 3]], [[-2, 0.5, 0], [22, 2, 3]]]\n"
    goal = "goals = [{ at = [20, 0] }]\nthen = 'leave'\n"
    text = f"{level}{PEOPLE}at = [[0, 0, 0]]\n{goal}{PEOPLE}at = [[5, -0.22, 0], [5, 0.22, 0]]\ndelay = 60\n{goal}"
    sim = scenario(text).start()
    sim.step(50 * 60)
    assert (sim.event_counts()["finished"], sim.event_counts()["unreachable"]) == (1, 0)


def test_measures_of_one_who_paces_up_and_down(scenario):
    text = f"""{FIELD}{PEOPLE}at = [[-5, 0, 0]]
pace = 2
goals = [{{ at = [5, 0] }}, {{ at = [-5, 0] }}, {{ at = [5, 0] }}]
[[measures]]
line = [[0, -1, 0], [0, 1, 0]]
[[measures]]
name = "beside"
line = [[0, 1], [0, 3]]
[[measures]]
name = "upstairs"
line = [[0, -1, 3], [0, 1, 3]]
[[measures]]
name = "middle"
box = [[-2, -1, 0], [2, 1, 0]]
"""
    study = scenario(text)
    sim = study.start()
    sim.step(1200)
    found = study.measures(sim)
    assert sim.events("crossed").rightward.tolist() == [True, False, True]
    assert [found[name]["crossings"] for name in ("0", "beside", "upstairs")] == [3, 0, 0]
    assert found["middle"] == pytest.approx({"density_per_m2": 3 * 2 / 20 / 8, "speed_m_s": 2}, rel=0.02)


def test_places_and_measures_stretch_with_the_agents(scenario):
    text = f"""agents = 10\nlevel.fits = 10\nlevel.boxes = [[[0, 0, -1], [20, 5, 0]]]
measures = [{{ line = [[10, 0, 0], [10, 5, 0]] }}]
{PEOPLE}rate = 8\nstart = [[0, 0, 0], [2, 5, 0]]\ngoals = [{{ quickest = [[19, 1], [19, 4]] }}]\nthen = 'leave'"""
    study = scenario(text, agents=40)
    sim, exits, _ = evacuate(study)
    assert (study.measures(sim)["0"]["rightward"], exits.total(), len(exits)) == (40, 40, 2)


def test_a_study_goes_on_alike_after_a_restore_a_load_and_a_replay_on_any_threads(scenario, tmp_path):
    text = hall(count=300) + f"{PEOPLE}count = 100\nrate = 4\nstart = [[1, 1, 0], [3, 3, 0]]\ndelay.uniform = [0, 4]\n"
    text += "pace.normal = [1.3, 0.2]\ngoals = [{ at = [6, 6], wait.lognormal = [0, 0.5] }, { at = [24, 23] }]\n"
    study = scenario(
        text + "[[measures]]\nline = [[17.5, 20], [18.5, 20]]\n[[measures]]\nbox = [[16, 17, 0], [20, 20, 0]]"
    )
    sim = study.start()
    with sim.record(tmp_path / "run.recording"):
        sim.step(250)
        snapshot = sim.snapshot()
        sim.save(tmp_path / "run.warband")
        sim.step(650)
    expected = sim.checksum(), study.measures(sim)
    sim.restore(snapshot)
    sim.check_rewind(14)
    others = [sim, wb.Simulation.load(tmp_path / "run.warband"), study.start(threads=2)]
    for other in [*others, wb.Simulation.replay(tmp_path / "run.recording")]:
        other.step(900 - other.tick)
        assert (other.checksum(), study.measures(other)) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("rate = 0", "rate"),
        ("delay = -1", "not negative"),
        ("delay = true", "must be a number"),
        ("delay = { uniform = [9, 1] }", "lowest value and then the highest"),
        ("delay = { gauss = [9, 1] }", "no such key"),
        ("delay = { normal = [9, 1], uniform = [1, 2] }", "exactly one"),
        ("delay = { normal = [9, 1], within = [50, 60] }", "outside `within`"),
        ("delay = { lognormal = [60, 20] }", r"give \[4.042, 0.3246\]"),
        ("pace = { lognormal = [1.34, 0.26] }", "above its top speed"),
        ("pace = 0", "above 0"),
        ("[[groups]]\npace = 1", "the group has none"),
        ("[[measures]]\nline = [[0, 0, 0], [0, 0, 2]]", "must be apart"),
        ("[[measures]]\nbox = [[0, 0, 0], [0, 5, 2]]", "needs some area"),
        ("[[measures]]\nname = 'x'", "either `line` or `box`"),
        ("[[measures]]\nname = 'a'\nline = [[0, 0], [0, 1]]\n" * 2, "two measures are named 'a'"),
    ],
)
def test_mistakes_are_refused(scenario, keys, message):
    with pytest.raises(ContentError, match=message):
        scenario(f"{FIELD}{PEOPLE}goals = [{{ at = [1, 1] }}]\n{keys}")


def test_arrivals_with_no_floor_are_refused(scenario):
    with pytest.raises(LimitError, match=r"groups\[0\].start: It has no standing room"):
        scenario(f"{FIELD}{PEOPLE}rate = 1\nstart = [[90, 0, 0], [95, 5, 0]]\ngoals = [{{ at = [1, 1] }}]").start()
