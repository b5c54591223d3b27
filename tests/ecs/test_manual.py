"""The code in docs/engine.md runs, and passes a user's type checker."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CODE = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "engine.md").read_text("utf-8"), re.DOTALL))
TYPED_USES = """
from typing import assert_type

from warband.ecs import Array


def uses(
    enemies: Query[Place, Mut[Enemy]],
    nearby: Nearby[Place, Enemy, Frozen],
    places: Lookup[Place],
    grid: Annotated[Array[Annotated[Array[Vec2], 4]], 3],
    bullet: Bullet,
) -> None:
    assert_type(list(enemies), list[tuple[int, Place, Enemy]])
    assert_type((list(nearby.within(Vec2(), 1)), nearby.nearest(Vec2(), 1), len(enemies)), tuple[list[int], int, int])
    assert_type(places.get(1), Place | None)
    assert_type(grid[1, 2].rotated(1).lerp(Vec2(), 0.5) * 2, Vec2)
    assert_type((bullet.struck.pop(), bullet.struck[0], bullet.struck.argmin()), tuple[int, int, int])
    bullet.struck = Bullet([1, 2]).struck
    bullet.struck = (1, 2)
    grid[1, 2] = Vec2()
    grid.fill(Vec2())
    grid[0].sort(key=lambda each: each.x)


"""


def test_the_examples_run_without_loading_the_gameplay(run_python):
    assert CODE.count("assert ") >= 5
    loaded = run_python(CODE + "import sys; print(*sys.modules)").split()
    assert {name.split(".")[1] for name in loaded if name.startswith("warband.")} == {"ecs", "errors", "kernel"}
    assert {"pydantic", "trimesh"}.isdisjoint(loaded)


def test_a_strict_type_checker_passes_the_examples_and_catches_a_mistake(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "game.py").write_text(CODE + TYPED_USES + "world.get(ship, Fuel).liters\n", "utf-8")
    files = [tmp_path / "game.py", ROOT / "examples" / "survivors.py"]
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *files]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"error: (.*?)(?:;|  \[)", report) == ['"Fuel" has no attribute "liters"']
