"""`agents.csv`, `measures.csv` and the report of a study on a floor plan, against PedPy."""

import json

import numpy as np
import pytest

from warband.cli.commands import app

pedpy = pytest.importorskip("pedpy")
pandas = pytest.importorskip("pandas")
shapely = pytest.importorskip("shapely")

X, Y = 512_000, 5_654_000  # as in a projected plan
OUTLINE = [
    (0, 0),
    (10, 0),
    (10, 2.4),
    (12, 2.4),
    (12, 0),
    (16, 0),
    (16, 6),
    (12, 6),
    (12, 3.6),
    (10, 3.6),
    (8, 6),
    (0, 6),
]
STUDY = f"""
features = ["navigation", "brains"]
tick_rate = 30
stop.finished = true
level.file = "plan.wkt"

[[groups]]
name = "=early"
kind = "civilian"
brain = "pedestrian"
count = 30
start = [[{X}, {Y}, 0], [{X + 7}, {Y + 6}, 0]]
delay = {{ uniform = [1, 4] }}
goals = [{{ nearest = [[{X + 15}, {Y + 1}], [{X + 15}, {Y + 5}]] }}]
then = "leave"

[[groups]]
name = "späte"
kind = "civilian"
brain = "pedestrian"
count = 30
rate = 2
start = [[{X}, {Y}, 0], [{X + 2}, {Y + 6}, 0]]
goals = [{{ quickest = [[{X + 15}, {Y + 1}], [{X + 15}, {Y + 5}]] }}]
then = "leave"

[[measures]]
name = "<door>"
line = [[{X + 11}, {Y + 2.4}, 0], [{X + 11}, {Y + 3.6}, 0]]

[[measures]]
name = "before"
box = [[{X + 8}, {Y + 2}, 0], [{X + 10}, {Y + 3.6}, 0]]
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "plan.wkt").write_text(shapely.Polygon(np.add(OUTLINE, (X, Y))).wkt)
    (folder / "study.toml").write_text(STUDY, "utf-8")
    app(["run", f"{folder}/study.toml", "--out", f"{folder}/out", "--trajectories", "1"], standalone_mode=False)
    return folder / "out"


@pytest.fixture(scope="module")
def trajectories(out):
    return pedpy.load_trajectory(trajectory_file=out / "trajectories.txt")


def measured(out, name):
    table = pandas.read_csv(out / "measures.csv")
    return table[table.measure == name].iloc[:-1]  # whole seconds


def test_each_agents_row_agrees_with_its_trajectory(out, trajectories):
    agents = pandas.read_csv(out / "agents.csv").set_index("id")
    assert agents.group.tolist() == ["'=early"] * 30 + ["späte"] * 30
    assert agents.spawned_s.tolist() == pytest.approx([0] * 30 + [1 / 30, *np.arange(1, 30) / 2], abs=1e-3)
    assert agents.started_s[:30].between(1, 4).all()
    assert (agents.started_s[30:] == agents.spawned_s[30:]).all()
    for who, path in trajectories.data.groupby("id"):
        row = agents.loc[who]
        assert (path.frame.min() / 30, path.frame.max() / 30) == pytest.approx(
            (row.spawned_s, row.finished_s), abs=1e-3
        )
        assert row.distance_m == pytest.approx(shapely.LineString(path[["x", "y"]]).length, rel=0.01)
        assert row.exit == (path.y.iloc[-1] > Y + 3)
    assert set(agents.exit) == {0, 1}
    assert json.loads((out / "run.json").read_text())["evacuation_s"] == pytest.approx(
        agents.finished_s.max(), abs=1e-3
    )


def test_a_line_counts_as_pedpy_does(out, trajectories):
    line = pedpy.MeasurementLine([(X + 11, Y + 2.4), (X + 11, Y + 3.6)])
    counts = pedpy.compute_n_t(traj_data=trajectories, measurement_line=line)[0].cumulative_pedestrians
    door = measured(out, "<door>")
    difference = door.total.to_numpy() - counts[(door.time_s * 30).astype(int)].to_numpy()
    assert np.abs(difference).max() <= 1  # trajectories are rounded to the millimetre
    assert np.count_nonzero(difference) <= 2
    assert (door.rightward.sum(), door.leftward.sum(), door.flow_per_s.sum()) == (60, 0, 60)


def test_a_box_has_pedpys_density_and_speed(out, trajectories):
    area = pedpy.MeasurementArea(shapely.box(X + 8, Y + 2, X + 10, Y + 3.6))
    box = measured(out, "before")
    frames = np.arange(1, 30 * len(box) + 1)
    densities = pedpy.compute_classic_density(traj_data=trajectories, measurement_area=area).density[frames].to_numpy()
    assert box.density_per_m2.to_numpy() == pytest.approx(densities.reshape(-1, 30).mean(axis=1), abs=0.03)
    border = pedpy.SpeedCalculation.BORDER_SINGLE_SIDED
    each = pedpy.compute_individual_speed(traj_data=trajectories, frame_step=1, speed_calculation=border)
    speeds = pedpy.compute_mean_speed_per_frame(traj_data=trajectories, individual_speed=each, measurement_area=area)
    flux = (speeds.speed[frames].to_numpy() * densities).reshape(-1, 30).mean(axis=1)
    assert (box.speed_m_s.fillna(0) * box.density_per_m2).to_numpy() == pytest.approx(flux, rel=0.05, abs=0.02)


def test_the_report_has_the_three_charts(out):
    page = (out / "report.html").read_text("utf-8")
    for label in ("Still inside: all out after", "Flow through &lt;door&gt;: 60 in all", "against density in before"):
        assert label in page
    assert page.count('class="dot"') > 10


def test_a_run_that_is_cut_short_says_so_and_has_no_evacuation_time(warband, out):
    _, output, errors = warband(f"run {out.parent}/study.toml --ticks 60 --json --out short")
    assert (json.loads(output)["evacuation_s"], "25 of its agents yet to arrive" in errors) == (None, True)
    agents = pandas.read_csv("short/agents.csv")
    assert (len(agents), agents.finished_s.count(), agents.exit.count()) == (35, 0, 0)
