"""The entrants, Warband among them: a folder for each family of workloads, and a file for each entrant.

A file has a docstring, which the report quotes, and a class `Entry`, as the family's test module describes. Then:

    NAME     its column in the report
    PACKAGE  what pip installs, and whose version is reported; or else INSTALL, a sentence, and VERSION
    LAPS     at most how often it is measured, if it is slow

It imports its library as any module does. `ModuleNotFoundError` means that it is not installed, which is why all but
`Entry` and `VERSION` are read from its text.
"""

import ast
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path

import pytest

from benchmarks.settings import size


@dataclass(frozen=True)
class Peer:
    module: str
    name: str
    about: str
    package: str
    install: str
    laps: int | None

    def load(self) -> type:
        """Import the peer's `Entry` class, or skip the test if its library is not installed."""
        try:
            return import_module(self.module).Entry
        except ModuleNotFoundError as error:
            pytest.skip(f"{str(error).rstrip('.')}. {self.install}")

    def version(self) -> str:
        return f"{self.package} {metadata.version(self.package)}" if self.package else self._own_version()

    def _own_version(self) -> str:
        return getattr(import_module(self.module), "VERSION", "")


def discover(family: str) -> list[Peer]:
    return [_parse_peer(path) for path in sorted((Path(__file__).parent / family).glob("[!_]*.py"))]


def each_peer(family: str, laps: int) -> pytest.MarkDecorator:
    """Parametrise a test over the peers, round-robin, so that drift in the machine's speed affects all alike."""
    peers = discover(family)
    parameters = [
        pytest.param(peer, id=f"{peer.module.rpartition('.')[2]}-lap{lap + 1}")
        for lap in range(size(laps, quick=1))
        for peer in peers
        if lap < (peer.laps or laps)
    ]
    return pytest.mark.parametrize("peer", parameters)


def _parse_peer(path: Path) -> Peer:
    try:
        tree = ast.parse(path.read_text("utf-8"))
    except SyntaxError:  # importing it will say where
        tree = ast.parse("")
    constants = {
        ast.unparse(node.targets[0]): node.value.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    }
    package = constants.get("PACKAGE", "")
    return Peer(
        module=f"{__name__}.{path.parent.name}.{path.stem}",
        name=constants.get("NAME", path.stem),
        about=" ".join((ast.get_docstring(tree) or "").split()),
        package=package,
        install=constants.get("INSTALL", f"Run `pip install {package}`." if package else ""),
        laps=constants.get("LAPS"),
    )
