"""`warband compile`, and a game that ships its kernels: as a script, and frozen by PyInstaller."""

import math
import os
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

GAME = """
import math, sys
from warband.ecs import *

@component
class Spin:
    angle: float = 0.1

@system
def turn(spin: Mut[Spin]) -> None:
    narrow: f32 = math.sin(spin.angle + 1)
    spin.angle = narrow

def has_begun(time: Time) -> bool:
    return time.tick > 1

@system(when=has_begun)
def late(spin: Mut[Spin]) -> None:
    spin.angle += 2

if __name__ == "__main__":
    world = World()
    top = world.spawn(Spin())
    Schedule(turn).run(world, ticks=5)
    if sys.argv[1:]:
        Schedule(late, threads=2).run(world)
        world.read(world.spawn_many(9, Spin()), Spin)
    print(world.get(top, Spin).angle, "numba" in sys.modules)
"""
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def run(command, folder, cache, **settings):
    environment = os.environ | {"WARBAND_CACHE": str(cache)} | settings
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    (folder / "game.py").write_text(GAME)
    level = ["--cpu", "x86-64-v2"] if IS_X86 else []
    command = [sys.executable, "-m", "warband", "compile", "--script", "game.py", "--out", "warband_kernels", *level]
    run(command, folder, folder / "cache")
    return folder


@pytest.fixture(scope="module")
def angle():
    value = 0.1
    for _ in range(5):
        value = float(np.float32(math.sin(value + 1)))
    return str(value + 2)


def test_a_script_finds_its_kernels_even_for_what_it_had_not_run(game, angle, tmp_path):
    done = run([sys.executable, game / "game.py", "all"], tmp_path, tmp_path / "cache")
    assert (done.stdout.split(), done.stderr, list(tmp_path.iterdir())) == ([angle, "False"], "", [])


@pytest.mark.skipif(not IS_X86, reason="Only x86-64 has several levels.")
def test_a_processor_that_lacks_their_instructions_compiles_its_own(game, angle, tmp_path):
    done = run([sys.executable, "game.py", "all"], game, tmp_path, NUMBA_CPU_NAME="generic")
    assert (done.stdout.split(), done.stderr) == ([angle, "True"], "")


def test_a_damaged_kernel_and_an_edited_system_are_compiled_again(game, angle, tmp_path):
    shutil.copytree(game / "warband_kernels", tmp_path / "elsewhere")
    next((tmp_path / "elsewhere").glob("*/warband_turn_*")).write_bytes(b"cut\nshort")
    (tmp_path / "game.py").write_text(GAME.replace("+= 2", "+= 4"))
    done = run([sys.executable, "game.py", "all"], tmp_path, tmp_path / "cache", WARBAND_KERNELS="elsewhere")
    assert float(done.stdout.split()[0]) == float(angle) + 2
    assert sorted(file.name.split("_")[1] for file in (tmp_path / "cache").iterdir()) == ["late", "turn"]


def test_kernels_of_other_versions_give_a_warning(game, tmp_path):
    (tmp_path / "x86-64-v2-000000000000").mkdir()
    done = run([sys.executable, "game.py"], game, game / "cache", WARBAND_KERNELS=str(tmp_path))
    assert "has no kernels for this system and these versions" in done.stderr


def test_a_frozen_game_compiles_nothing_and_keeps_its_annotations(game, angle, tmp_path):
    pytest.importorskip("PyInstaller")
    # What numba would use if it were there. Leaving it out only saves time.
    unused = [f"--exclude-module={name}" for name in ("scipy", "matplotlib", "pandas", "pygame", "tkinter")]
    run([sys.executable, "-m", "PyInstaller", *unused, game / "game.py"], tmp_path, tmp_path / "cache")
    frozen = [tmp_path / "dist" / "game" / "game", "all"]
    assert run(frozen, tmp_path, tmp_path / "empty").stdout.split() == [angle, "False"]
    assert not (tmp_path / "empty").exists()
    assert run(frozen, tmp_path, tmp_path / "empty", NUMBA_CPU_NAME="generic").stdout.split()[0] == angle


def test_after_compile_a_scenario_compiles_nothing(run_python):
    subprocess.run([sys.executable, "-m", "warband", "compile", "duel"], check=True)
    code = "import sys, warband as wb; wb.Scenario.load('duel').start(2).step(99); print('numba' in sys.modules)"
    assert run_python(code) == "False\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cpu x86-64", "Give their folder as --out"),
        ("--out kernels --cpu pentium", "'pentium'"),
        ("--script absent.py", "absent.py, which is no file"),
        ("game.py", "give it as --script"),
        ("batle", "Did you mean 'battle'"),
    ],
)
def test_misuse_is_explained(warband, tmp_path, options, message):
    code, _, errors = warband(f"compile {options}")
    assert (code, message in errors, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("ending", ["os.chdir('..'); os._exit(0)", "raise KeyboardInterrupt"])
def test_kernels_are_written_however_the_game_is_closed(game, tmp_path, ending):
    (tmp_path / "game.py").write_text(f"{GAME}import os\n{ending}\n")
    level = ["--cpu", "x86-64-v2"] if IS_X86 else []
    command = [sys.executable, "-m", "warband", "compile", "--script", "game.py", "--out", "other", *level]
    assert "Put it beside" in run(command, tmp_path, game / "cache").stderr
    names = [sorted(file.name for file in each.glob("*/*")) for each in (tmp_path / "other", game / "warband_kernels")]
    assert names[0] == names[1]


def test_a_game_that_fails_shows_its_own_lines(tmp_path):
    (tmp_path / "game.py").write_text("1 / 0")
    command = [sys.executable, "-m", "warband", "compile", "--script", "game.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("File "), "ZeroDivisionError" in done.stderr) == (2, 1, True)
