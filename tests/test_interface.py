"""The gameplay interface as a first user meets it: the tour, the manual's examples, the imports and the types."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import warband as wb
from warband.components.body import Transform
from warband.ecs import Mut, system

ROOT = Path(__file__).parents[1]


@system
def my_system(transform: Mut[Transform]) -> None:
    transform.yaw = 0


def test_the_tour():
    level = wb.Level.from_boxes([((-50, -50, -1), (50, 50, 0))])
    points = level.sample(1000, seed=0)
    assert level.raycast([(0, 0, 3), (0, 0, 3)], [(0, 0, -1), (0, 0, 1)]).tolist() == [3, np.inf]
    points = points[np.abs(points[:, 1] - 2.5) > 8]  # out of the hero's way

    sim = wb.Simulation(level, seed=1, tick_rate=60, threads=1, content=[])
    hero = sim.spawn("soldier", at=(0, 0, 0), yaw=0.0, team=0)
    crowd = sim.spawn_many("soldier", at=points, team=1)
    assert crowd.position.shape == points.shape

    hero.steer(forward=1, right=0, yaw=0.0)
    hero.press("dash")
    sim.step(6)
    assert (hero.attribute("dash_charges"), hero.has_tag("State.Dashing")) == (1, True)
    assert hero.velocity == pytest.approx((35, 0, 0))
    sim.step(6)
    assert hero.position == pytest.approx((7, 0, 0), abs=0.02)
    assert (hero.alive, hero.yaw, hero.mode) == (True, 0, "walking")

    hero.apply_effect("damage", amount=40)
    assert hero.attribute("health") == 100
    hero.unequip("mma3")
    hero.equip("mma3")
    sim.step()
    assert (hero.attribute("health"), hero.attribute("dash_charges")) == (60, 2)
    hero.steer()
    hero.respawn(at=(0, 0, 0))
    sim.step()
    assert (hero.attribute("health"), *hero.position) == pytest.approx((100, 0, 0, 0), abs=0.03)

    assert level.path((0, 0, 0), (20, 5, 0))[-1] == pytest.approx((20, 5, 0), abs=0.05)
    hero.go_to((20, 5, 0), speed=1.4)
    sim.step(600)
    assert np.linalg.norm(hero.velocity) == pytest.approx(1.4, abs=0.05)
    sim.step(400)
    assert hero.position == pytest.approx((20, 5, 0), abs=0.4)

    assert hero.mount is None
    hero.press("mount")
    sim.step(240)
    assert (hero.session.state, hero.mount.kind) == ("mounted", "horse")
    assert hero.session.revision > 0
    assert hero.session.outcome.reason == "none"
    hero.press("dash")
    sim.step()
    assert sim.events("ability_refused").reason.tolist() == ["blocked"]
    assert all(len(sim.events(name)) == 0 for name in ("hit", "kill", "landed", "cue"))

    assert sim.world.is_alive(hero.id)
    sim.add_system(my_system, stage="abilities")
    snapshot, checksum = sim.snapshot(), sim.checksum()
    sim.step()
    sim.restore(snapshot)
    assert sim.checksum() == checksum


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_files_in_the_manual_work(tmp_path, flat_level):
    (tmp_path / "giants.toml").write_text(*blocks("content.md", "toml"))
    sim = wb.Simulation(flat_level, content=[tmp_path / "giants.toml"])
    assert sim.spawn("giant", at=(0, 0, 0)).height == pytest.approx(3.2)
    (tmp_path / "mine.toml").write_text(*blocks("scenarios.md", "toml"))
    sim = wb.Scenario.load(tmp_path / "mine.toml").start()
    sim.step(60)
    assert sorted(sim.crowd().attribute("health")) == [40] + [100] * 20


def test_the_engine_alone_loads_no_gameplay(run_python):
    loaded = run_python("import sys, warband.ecs; print(*sys.modules)").split()
    assert not {"pydantic", "trimesh", "PIL", "typer", "warband.simulation", "warband.spatial"} & set(loaded)


def test_a_type_checker_tells_a_character_from_a_crowd(tmp_path):
    code = """
        from typing import assert_type
        import numpy as np
        from numpy.typing import NDArray
        import warband as wb

        def use(sim: wb.Simulation) -> None:
            crowd = sim.spawn_many("soldier", at=sim.level.sample(3))
            assert_type(crowd[1:].team, NDArray[np.int32])
            assert_type(crowd.has_tag("State.Dashing"), NDArray[np.bool_])
            assert_type(crowd[0].team, int)
            assert_type(crowd[0].attribute("health"), float)
            assert_type(crowd[0].mount, wb.Character | None)
            crowd[0].attribute(3)  # type: ignore[arg-type]
            wb.Simulaton  # type: ignore[attr-defined]
    """
    (tmp_path / "game.py").write_text(textwrap.dedent(code))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "game.py"]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
