"""The benchmark command and its report, on a copy of the suite that has been given new peers. No time is judged."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import machine, report
from benchmarks.journal import Outcome, Record

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs" / "performance.md").read_text("utf-8")
FIGURE = r"(\*\*)?\d[\d,.]*(\*\*)?"

[LISTS] = re.findall(r"```py\n(.*?)```", MANUAL, re.DOTALL)
NEW_PEERS = {
    "lists": LISTS,
    "wrong": LISTS.replace("range(3)", "range(2)"),
    "absent": f'import no_such_library\nPACKAGE = "no-such-library"\n{LISTS}',
    "crashing": LISTS.replace("self.rows = []", "__import__('os')._exit(1)"),
    "garbled": "class Entry(:",
}


def run(clone, *options):
    outside_pytest = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment = outside_pytest | {"ENTT_INCLUDE": str(clone), "COLUMNS": "300"}
    command = [sys.executable, "-m", "benchmarks", *options]
    return subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)


def rows(page, heading):
    """The rows of the first table under a heading."""
    lines = re.search(r"(^\|.*\n)+", page.split(f"## {heading}\n")[1], re.MULTILINE)[0].splitlines()
    header, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in body]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "benchmarks", clone / "benchmarks")
    shutil.copy(ROOT / "pyproject.toml", clone)
    (clone / "docs").mkdir()
    (clone / "docs" / "performance.md").write_text(MANUAL, "utf-8")
    for name, text in NEW_PEERS.items():
        (clone / "benchmarks" / "peers" / "core" / f"new_{name}.py").write_text(text.replace('"lists"', f'"{name}"'))
    return clone


@pytest.fixture(scope="module")
def done(clone):
    chosen = "(few or test_get) and (new_ or warband or entt) or (test_skirmish and 100-) or test_errands"
    return run(clone, "--quick", "--out", "report", "-k", f"{chosen} or test_frame_calls")


@pytest.fixture(scope="module")
def page(clone, done):
    assert "Wrote" in done.stdout, done.stdout + done.stderr
    return (clone / "report" / "performance.md").read_text("utf-8")


@pytest.fixture(scope="module")
def iterating(page):
    return rows(page, "The engine beside its peers")[0]


def why_not(page, who):
    [why] = {row["Why"] for row in rows(page, "Not run, or failed") if row["Entrant"] == who}
    return why


def test_the_manuals_new_peer_is_found_measured_and_described(page, iterating):
    assert re.fullmatch(FIGURE, iterating["lists"])
    assert rows(page, "The engine beside its peers")[1]["lists"] == "n/a"
    assert "| core | lists |  | Python's own lists. |" in page


def test_a_wrong_result_gives_no_figure_and_fails_the_command(page, iterating, done):
    assert iterating["wrong"] == "failed"
    assert "The positions are wrong." in why_not(page, "wrong")
    assert (done.returncode, "new_wrong" in done.stderr, "new_lists" in done.stderr) == (1, True, False)


def test_a_missing_peer_is_listed_with_how_to_install_it(page, iterating):
    assert iterating["absent"] == iterating["EnTT view"] == iterating["EnTT group"] == "not run"
    assert "pip install no-such-library" in why_not(page, "absent")
    assert "conda install -c conda-forge entt" in why_not(page, "EnTT group")


def test_a_peer_that_crashes_or_cannot_be_read_costs_the_later_ones_nothing(page, iterating):
    assert (iterating["crashing"], iterating["new_garbled"]) == ("crashed", "failed")
    assert re.fullmatch(FIGURE, iterating["Warband"])


def test_the_small_game_ends_alike_on_esper_and_warband(page):
    results = {row["Entrant"]: row["Result"] for row in rows(page, "Gameplay beside its peers")}
    assert results == {"Warband": "exactly as the rules say", "esper": "exactly as the rules say"}


def test_each_call_of_a_frame_is_timed_for_one_and_for_crowds(page):
    table = rows(page, "The calls of a frame")
    assert [row.pop("Characters") for row in table] == ["1", "100", "1,000"]
    assert [[bool(re.fullmatch(f"{FIGURE} .s", cell)) for cell in row.values()] for row in table] == [[True] * 5] * 3


def test_navigation_is_not_run_without_its_maps(page):
    assert {row["Mean tick"] for row in rows(page, "Navigation")} == {"not run"}
    whys = [row["Why"] for row in rows(page, "Not run, or failed") if row["Work"].startswith("Errands")]
    assert ["--maps" in why for why in whys] == [True, True]


def test_navigation_is_measured_on_the_maps_that_are_given(clone, tmp_path):
    cells = ["." * 64] * 30 + ["@" * 40 + "." * 24] * 4 + ["." * 64] * 30
    (tmp_path / "Berlin_1_256.map").write_text("\n".join(["type octile", "height 64", "width 64", "map", *cells]))
    done = run(clone, "--quick", "--out", tmp_path, "--maps", tmp_path, "-k", "test_navigation or test_paths")
    assert done.returncode == 0, done.stdout + done.stderr
    page = (tmp_path / "performance.md").read_text("utf-8")
    measured = [row["Work"] for row in rows(page, "Navigation") if re.fullmatch(FIGURE, row["Worst tick"])]
    assert measured == ["Errands, Berlin", "Horde by `go_to`, Berlin", "Horde by `chase`, Berlin"]
    assert re.search(rf"\| Paths, Berlin \| Warband \| {FIGURE} \|", page)


def test_a_report_elsewhere_has_its_charts_and_method_and_leaves_the_manual_alone(clone, page):
    charts = sorted(path.name for path in (clone / "report").glob("*.png"))
    assert charts == ["performance-engine.png", "performance-gameplay.png"]
    assert sorted(re.findall(r"!\[.*\]\((.*)\)", page)) == charts
    assert page.endswith(MANUAL[MANUAL.index("## Method") :])
    assert [path.read_text("utf-8") for path in (clone / "docs").iterdir()] == [MANUAL]


def test_resuming_runs_only_what_did_not_pass(clone, page, iterating, tmp_path):
    shutil.copytree(clone, tmp_path, dirs_exist_ok=True)
    (tmp_path / "benchmarks" / "peers" / "core" / "new_wrong.py").write_text(LISTS.replace('"lists"', '"wrong"'))
    done = run(tmp_path, "--quick", "--out", "report", "--resume", "-k", "few and (new_wrong or new_lists)")
    again = rows((tmp_path / "report" / "performance.md").read_text("utf-8"), "The engine beside its peers")[0]
    assert (done.returncode, "1 passed" in done.stdout) == (0, True)
    assert re.fullmatch(FIGURE, again["wrong"])
    assert again["lists"].strip("*") == iterating["lists"].strip("*")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--level", "nowhere.obj"], "nowhere.obj"),
        (["--maps", "nowhere"], "nowhere"),
        (["--resume"], "has no run"),
        (["-k", "nothing_has_this_name"], "No benchmark was run"),
    ],
)
def test_a_mistake_in_the_options_writes_no_report(clone, tmp_path, options, message):
    done = run(clone, "--quick", "--out", tmp_path, *options)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert not (tmp_path / "performance.md").exists()


def page_of(folder, *records):
    return report.write([machine.describe(quick=False), *records], folder).read_text("utf-8")


def lap(workload, who, **figures):
    return Record("", "core", workload, who, Outcome.PASSED, figures={"items": 1} | figures)


def test_the_median_lap_counts_unless_any_lap_failed(tmp_path):
    laps = [lap("Spawn", who, ns=ns) for who in ("Warband", "flaky") for ns in (90, 10, 20)]
    failed = Record("", "core", "Spawn", "flaky", Outcome.FAILED, "It was wrong.")
    page = page_of(tmp_path, *laps, failed, lap("Spawn", "quick", ns=5), lap("Spawn", "level", ns=19))
    [spawn] = rows(page, "The engine beside its peers")
    assert (spawn["Warband"], spawn["flaky"], spawn["quick"]) == ("20.0", "failed", "**5.00**")
    assert [list(row.values()) for row in rows(page, "Where Warband loses")] == [["Spawn", "quick (4.00)"]]


def test_the_summary_gives_the_headline_figures(tmp_path):
    times = {
        "ns": [300, 200],
        "baseline_ns": 75,
        "p99_to_median": 1.2,
        "max_to_median": 2,
        "stage_ns": {"input": 290},
        "system_ns": {"think": 290},
    }
    battle = Record(
        "", "battle", "Battle", "Warband", Outcome.PASSED, "", {"agents": 100_000, "threads": [1, 2]} | times
    )
    page = page_of(tmp_path, battle)
    summary = rows(page, "Summary")
    assert list(summary[0]) == ["Measure", "Result"]
    results = [row["Result"] for row in summary[:4]]
    assert results == ["50.0 ticks a second", "4.00 times as long", "1.50 times as fast", "not run"]
    assert "| A tick on two | 20.0 ms for 100,000 agents, or 50.0 ticks a second |" in page


def test_gameplay_times_are_given_as_ratios_to_the_baseline_and_to_warband(tmp_path):
    quality = {"progress": 1.1, "overlap": 0.0, "baseline_ns": 80}
    page = page_of(
        tmp_path,
        Record("", "streams", "Streams", "Warband", Outcome.PASSED, figures={"ns": 120} | quality),
        Record("", "streams", "Streams", "RVO2", Outcome.PASSED, figures={"ns": 3600} | quality),
        Record("", "streams", "Streams", "wrong", Outcome.FAILED, "It was wrong."),
    )
    ratios = [(row["Times the baseline"], row["Times Warband's"]) for row in rows(page, "Gameplay beside its peers")]
    assert ratios == [("1.50", ""), ("45.0", "30.0"), ("", "")]


def test_navigation_is_given_in_baselines_and_beside_detour(tmp_path):
    def passed(family, workload, who="Warband", **figures):
        return Record("", family, workload, who, Outcome.PASSED, figures=figures)

    page = page_of(
        tmp_path,
        passed("navigation", "Errands, maze", items=10_000, ns=320, worst_ns=1200, baseline_ns=80, on_way=0.995),
        passed("paths", "Paths, maze", ns=60_000, bake_ns=2e8, found=1),
        passed("paths", "Paths, maze", "Detour", ns=40_000, bake_ns=4e9, found=0.9),
        passed("paths", "Path lengths, maze", total_ratio=0.99, max_ratio=1.01),
    )
    assert "| Errands, maze | 4.00 | 15.0 | 12.0 ms for 10,000 agents | 99.5% |" in page
    assert "| Paths, maze | Warband | 60.0 | 200 ms | 100.0% |" in page
    assert "| Paths, maze | Detour | 40.0 | 4.00 s | 90.0% |" in page
    assert "maze: 0.990 times in all, and 1.010 at most." in page
    assert [list(row.values()) for row in rows(page, "Where Warband loses")] == [["Paths, maze", "Detour (1.50)"]]


def test_another_commit_is_compared_with_the_checkout(tmp_path):
    for name in ("benchmarks", "warband"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Before"]):
        subprocess.run([*git, *arguments], cwd=tmp_path, check=True, capture_output=True)

    def last_row():
        done = run(tmp_path, "--against", "HEAD", "--quick", "-k", "battle 16")
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1]

    assert re.fullmatch(rf"battle 16 x1( +{FIGURE}){{3}}  same", last_row())
    with (tmp_path / "warband" / "content" / "core" / "core.toml").open("a") as content:
        content.write("\n[kinds.soldier.avoidance]\ntime_gap = 2\n[kinds.aaa]\n")
    assert last_row().endswith("differs")
    done = run(tmp_path, "--against", "no-such-commit")
    assert (done.returncode, "no-such-commit" in done.stderr) == (2, True)
