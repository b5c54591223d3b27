"""The code in docs/engine.md runs, and passes a user's type checker."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CODE = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "engine.md").read_text("utf-8"), re.DOTALL))


def test_the_examples_run_without_loading_the_gameplay(run_python):
    assert CODE.count("assert ") >= 5
    loaded = run_python(CODE + "import sys; print(*sys.modules)").split()
    assert {name.split(".")[1] for name in loaded if name.startswith("warband.")} == {"ecs", "errors", "kernel"}
    assert {"pydantic", "trimesh"}.isdisjoint(loaded)


def test_a_strict_type_checker_passes_the_examples_and_catches_a_mistake(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "game.py").write_text(CODE + "world.get(ship, Fuel).liters\n", "utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", str(tmp_path / "game.py")]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"error: (.*?)(?:;|  \[)", report) == ['"Fuel" has no attribute "liters"']
