import numpy as np
import pytest

import warband as wb
from warband.errors import ContentError, LevelError, LimitError

# Two floors of 10 m by 10 m, at heights of 0 and 3 m, with Z up.
TWO_FLOORS = "".join(f"v 0 0 {z}\nv 10 0 {z}\nv 10 10 {z}\nv 0 10 {z}\nf -4 -3 -2 -1\n" for z in (0, 3))
ON_TWO_FLOORS = '[level]\nfile = "floors.obj"\nup = "z"\n[[groups]]\n'


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "floors.obj").write_text(TWO_FLOORS)

    def load(text, **options):
        (tmp_path / "mine.toml").write_text(text)
        return wb.Scenario.load(tmp_path / "mine.toml", **options)

    return load


def gaps(crowd):
    """The horizontal distance between every two characters that are at about the same height."""
    apart = crowd.position[:, None] - crowd.position
    return np.hypot(apart[..., 0], apart[..., 1])[np.triu(np.abs(apart[..., 2]) < 1.76, k=1)]


@pytest.mark.parametrize("agents", [1, 2, 16, 1501])
def test_battle_has_two_even_teams_with_nobody_inside_another(agents):
    sim = wb.Scenario.load("battle", agents=agents).start()
    crowd = sim.crowd()
    assert len(crowd) == agents
    assert abs((crowd.team == 0).sum() - (crowd.team == 1).sum()) == agents % 2
    assert (gaps(crowd) >= 0.68).all()
    if agents >= 16:
        assert sim.level.footprint_area == pytest.approx(2 * agents, rel=0.02)


def test_battle_is_mixed_and_as_busy_as_the_benchmark_promises():
    sim = wb.Scenario.load("battle", agents=2000).start()
    crowd = sim.crowd()
    distances = np.linalg.norm(crowd.position[:, None] - crowd.position, axis=2) + np.eye(2000) * 1e9
    assert 0.4 < (crowd.team[distances.argmin(axis=1)] != crowd.team).mean() < 0.6
    sim.step(600)
    sim.validate()
    rates = {name: count / 10 / 20 for name, count in sim.event_counts().items()}  # a second, per 100 agents
    min_rates = {"strike": 10, "hit": 5, "kill": 1, "dash": 3, "jump": 3, "mounted": 0.5, "dismounted": 0.5}
    assert {name: rates[name] for name in min_rates if rates[name] < min_rates[name]} == {}
    assert crowd.alive.mean() >= 0.9


def test_groups_share_the_agents_and_paths_are_relative_to_the_file(scenario, tmp_path):
    (tmp_path / "giants.toml").write_text("kinds.giant = {extends = 'dummy', radius = 0.6}")
    groups = "share = 3\n[[groups]]\nkind = 'giant'\nteam = 7\n[[groups]]\nteam = 9\nshare = 0"
    crowd = scenario(f"agents = 40\ncontent = ['giants.toml']\n{ON_TWO_FLOORS}{groups}").start().crowd()
    assert list(zip(crowd.kind, crowd.team, strict=True)) == [("soldier", 0)] * 30 + [("giant", 7)] * 10
    assert set(crowd.position[:, 2].round()) == {0, 3}
    assert gaps(crowd[30:]).min() >= 1.2


@pytest.mark.parametrize(("rule", "alive"), [("respawn_after = 0.5", True), ("respawn_after = 2", False), ("", False)])
def test_the_dead_return_only_by_the_scenarios_rule(scenario, rule, alive):
    sim = scenario(f"agents = 1\n{rule}\n{ON_TWO_FLOORS}").start()
    (hero,) = sim.crowd()
    hero.apply_effect("damage", amount=100)
    sim.step(20)
    assert not hero.alive
    sim.step(20)
    assert hero.alive == alive


def test_keywords_take_the_place_of_the_files_values(scenario, tmp_path):
    (tmp_path / "wide.obj").write_text("v 0 0 0\nv 0 0 30\nv 30 0 30\nv 30 0 0\nf 1 2 3 4\n")
    text = f"agents = 5\nfeatures = ['melee']\noverrides.kinds.soldier.radius = 0.2\n{ON_TWO_FLOORS}"
    loaded = scenario(text, agents=9, ticks=0, seed=2**40, level=tmp_path / "wide.obj")
    sim = loaded.start()
    assert (len(sim.crowd()), loaded.settings.ticks, sim.level.footprint_area) == (9, 0, pytest.approx(900))
    assert "melee" in sim.features
    assert "mounts" not in sim.features
    assert sim.content.sections()["kinds"]["soldier"].radius == 0.2


@pytest.mark.parametrize(
    "text",
    [f"agents = 0\n{ON_TWO_FLOORS}", "groups = []\nlevel.boxes = [[[0, 0, -1], [10, 10, 0]]]"],
    ids=["no agents", "no groups"],
)
def test_a_level_may_be_left_to_players(scenario, text):
    loaded = scenario(f"features = []\n{text}")
    sim = loaded.start()
    sim.step()
    assert (len(sim.crowd()), loaded.lay_out()[1].shape) == (0, (0, 3))
    assert sim.level.footprint_area == pytest.approx(100)


def test_every_fault_is_reported_at_once(scenario):
    with pytest.raises(ContentError) as caught:
        scenario("agent = 5\nticks = -1\n[level]\n[[groups]]\nkind = 'solider'\nbrain = 'figther'\nshare = nan")
    message = str(caught.value)
    assert message.startswith("6 problems")
    for expected in ("mean 'agents'", "ticks = -1", "either `file`", "mean 'soldier'", "mean 'fighter'", "share = nan"):
        assert expected in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "groups: is missing"),
        ("[[groups]]\nshare = 0", "nobody would be spawned"),
        ("features = ['mele']\n[[groups]]", r"features\[0\] = \"mele\".*mean 'melee'"),
        ("features = []\n[[groups]]\nbrain = 'fighter'", "whose feature is off"),
        ("content = ['absent.toml']\n[[groups]]", "absent.toml: cannot be read"),
        ("overrides.kinds.soldier.radius = -1\n[[groups]]", r"mine.toml: overrides.kinds.soldier.radius = -1"),
    ],
)
def test_bad_files(scenario, text, message):
    with pytest.raises(ContentError, match=message):
        scenario(text)


def test_a_level_holds_about_as_many_as_it_says_it_does(scenario):
    with pytest.raises(LimitError, match=r"floors.obj: The level holds about \d+") as caught:
        scenario(f"agents = 400\n{ON_TWO_FLOORS}").start()
    capacity = int(str(caught.value).split("about ")[1].split()[0])
    assert 200 < capacity < 330  # circles dropped at random cover at most 55% of a floor
    assert gaps(scenario(f"agents = {capacity * 9 // 10}\n{ON_TWO_FLOORS}").start().crowd()).min() >= 0.68


def test_runs_that_cannot_work_are_refused(scenario, tmp_path):
    with pytest.raises(LimitError, match="cannot hold even"):
        scenario(f"agents = 100_000\n{ON_TWO_FLOORS}").start()
    with pytest.raises(LimitError, match="GB of memory"):
        scenario("agents = 1_000_000\nlevel = {generator = 'battlefield', area_per_agent = 1e8}\n[[groups]]").start()
    with pytest.raises(LevelError, match="no floor"):
        scenario(ON_TWO_FLOORS.replace('"z"', '"y"')).start()
    with pytest.raises(ContentError, match="Did you mean 'battle'"):
        wb.Scenario.load("batle")
