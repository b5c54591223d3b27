import csv
from pathlib import Path
from statistics import mean, stdev

import pytest
from PIL import Image

SWEEP = "sweep scene.toml --set agents=4,8 --set groups.0.goals.0.speed=2,4.5 --seeds 2 --out out"


def test_a_grid_on_two_workers_and_only_what_is_missing_is_run_again(
    warband, two_workers, scene, table, assert_matches_local_runs
):
    line = f"{SWEEP} --scheduler {two_workers}"
    assert warband(line)[0] == 0
    assert_matches_local_runs(8)
    first = table()
    assert len({row["checksum"] for row in first}) == 8
    assert Image.open("out/sweep.png").width > 1000

    lost, damaged, *_ = Path("out/runs").iterdir()
    lost.unlink()
    damaged.write_text("{")
    assert "8 runs, of which 6 are done" in warband(line)[2]
    assert [row["checksum"] for row in table()] == [row["checksum"] for row in first]

    scene.write_text(f"ticks = 10\n{scene.read_text()}")
    assert "4 runs, of which 0 are done" in warband(line.replace("--seeds 2", ""))[2]


def test_a_run_that_fails_is_a_row_with_its_reason(warband, two_workers, table):
    code, _, errors = warband(f"sweep scene.toml --set agents=4,900 --out out --scheduler {two_workers}")
    assert (code, "agents=900" in errors) == (1, True)
    assert ["standing room" in row["error"] for row in table()] == [False, True]


def test_settings_that_are_text_stay_text_and_numbers_stay_numbers(warband, two_workers, table):
    settings = '--set description="=1+1","007","Größe" --set groups.0.yaw_deg=-45.5 --set stop.finished=true'
    assert warband(f"sweep scene.toml --set agents=2 {settings} --out out --scheduler {two_workers}")[0] == 0
    assert [row["description"] for row in table()] == ["'=1+1", "'007", "Größe"]
    assert {(row["groups.0.yaw_deg"], row["stop.finished"]) for row in table()} == {("-45.5", "true")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set agent=1,2", "Did you mean 'agents'?"),
        ("--set agents=1,many", 'agents = "many"'),
        ("--set agents", "needs a key and values"),
        ("--set agents=1 --set agents=2", "given twice"),
        ("--seeds 1000000", "the limit is 100,000"),
        ("--plot kills", "Did you mean 'kill'?"),
        ("--out scene.toml", "cannot be written to"),
    ],
)
def test_bad_sweeps_are_refused_before_any_run(warband, options, message):
    code, _, errors = warband(f"sweep scene.toml {options}")
    assert (code, message in errors, Path("sweep").exists()) == (2, True, False)


def test_a_missing_extra_is_one_line(run_python):
    output = run_python("""
        import sys
        from warband.cli import main

        sys.modules["distributed"], sys.argv[1:], sys.stderr = None, ["sweep", "battle"], sys.stdout
        try:
            main()
        except SystemExit:
            pass
    """)
    assert output == 'Error: A sweep needs distributed. In your clone of Warband, run: pip install ".[sweep]"\n'


def test_the_evacuation_times_spread_over_the_seeds(warband, two_workers, scene, table):
    scene.write_text(scene.read_text() + "measures = [{ name = 'half', line = [[10, 0], [10, 10]] }]")
    options = "--set agents=6 --set ticks=30,600 --seeds 3 --plot evacuation_s --plot half.flow_per_s"
    code, output, _ = warband(f"sweep scene.toml {options} --out out --scheduler {two_workers}")
    assert (code, "Evacuation time over the seeds" in output) == (0, True)
    assert [row["half.crossings"] for row in table()] == ["0"] * 3 + ["6"] * 3
    times = [float(row["evacuation_s"]) for row in table()[3:]]
    assert times == pytest.approx([float(row["simulated_s"]) for row in table()[3:]], abs=0.02)
    cut_short, whole = csv.DictReader(Path("out/evacuation.csv").read_text().splitlines())
    assert (cut_short["finished"], cut_short["mean_s"], whole["finished"]) == ("0", "", "3")
    figures = [float(whole[name]) for name in ("mean_s", "sd_s", "min_s", "max_s")]
    assert figures == pytest.approx([mean(times), stdev(times), min(times), max(times)], abs=0.006)
