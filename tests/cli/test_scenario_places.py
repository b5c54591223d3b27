"""What `check` and `run` say of places that are off a scenario's level, or in its walls."""

import json

import pytest

pytest.importorskip("shapely")

PLAN = "POLYGON ((0 0, 0 10, 20 10, 20 0, 0 0), (6 5, 5 5, 5 4, 6 4, 6 5))"
HEAD = """
features = ["navigation", "brains"]
level.file = "plan.wkt"
[[groups]]
kind = "civilian"
brain = "pedestrian"
"""
ONE = "at = [[1, 1, 0]]\n"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "plan.wkt").write_text(PLAN)
    return (tmp_path / "study.toml").write_text


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (ONE + "goals = [{ at = [50, 5, 0] }]", "groups[0].goals[0].at = [50, 5, 0]: is outside the level"),
        (ONE + "goals = [{ at = [5.5, 4.5] }]", "groups[0].goals[0].at = [5.5, 4.5]: is in a wall"),
        (ONE + "goals = [{ quickest = [[9, 9], [9, 19]] }]", "goals[0].quickest[1] = [9, 19]: is outside"),
        (ONE + "[[script]]\ngoals = [{ box = [[30, 0, 0], [31, 9, 1]] }]", "script[0].goals[0].box = "),
        ("at = [[1, 1, 0], [5.5, 4.5, 0]]", "groups[0].at[1] = [5.5, 4.5, 0]: is in a wall"),
        ("at = [[-3, 2, 0]]", "groups[0].at[0] = [-3, 2, 0]: is outside"),
        (ONE + "[[measures]]\nline = [[90, 0], [90, 10]]", "measures[0].line = [[90, 0], [90, 10]]: crosses no floor"),
        (ONE + "[[measures]]\nbox = [[5.2, 4.2, 0], [5.8, 4.8, 1]]", "takes in no floor"),
    ],
)
def test_check_reports_a_place_with_no_floor(warband, write, text, problem):
    write(HEAD + text)
    code, _, errors = warband("check study.toml")
    message = " ".join(errors.split())
    assert code == 2
    assert "study.toml" in message
    assert problem in message
    assert "x 0 to 20 and y 0 to 10" in message


def test_check_accepts_places_that_work(warband, write):
    goals = "{ at = [20, 5, 0] }, { at = [50, 5, 0], or_nearest = true }, { box = [[19, -90, 0], [90, 90, 1]] }"
    write(HEAD + ONE + f"goals = [{goals}]\n[[measures]]\nline = [[9, -100], [9, 100]]")
    code, _, errors = warband("check study.toml battle cavalry crossing evacuation heroes parkour siege")
    assert (code, errors) == (0, "")


def test_a_run_that_stops_with_people_who_have_no_way_says_so(warband, write):
    write("stop.finished = true" + HEAD + "count = 3\ngoals = [{ at = [50, 5, 0] }]")
    assert "not all: 3 found no way to their goal" in warband("run study.toml")[1]
    stats = json.loads(warband("run study.toml --json")[1])
    assert (stats["stopped_by"], stats["with_no_way"], stats["evacuation_s"]) == ("finished", 3, None)
