"""Warband runs action-game characters by the hundred thousand. `warband.ecs` is its engine alone."""

from importlib import import_module
from typing import TYPE_CHECKING

from warband.errors import WarbandError

if TYPE_CHECKING:
    from warband.simulation.characters import Character, Crowd
    from warband.simulation.context import Context, Spawn
    from warband.simulation.explain import explain
    from warband.simulation.feature import Feature, Report
    from warband.simulation.feature_selection import FEATURES
    from warband.simulation.features.obstacles.handle import ObstacleHandle
    from warband.simulation.json_schemas import content_json_schema
    from warband.simulation.scenarios import Scenario
    from warband.simulation.sharing import Sharing
    from warband.simulation.simulation import Simulation
    from warband.spatial import Level
    from warband.viewer.playing import play
    from warband.viewer.view import View

__version__ = "0.4.0"

__all__ = [
    "FEATURES",
    "Character",
    "Context",
    "Crowd",
    "Feature",
    "Level",
    "ObstacleHandle",
    "Report",
    "Scenario",
    "Sharing",
    "Simulation",
    "Spawn",
    "View",
    "WarbandError",
    "content_json_schema",
    "explain",
    "play",
]

# Each is imported on first use, so that `import warband.ecs` loads no gameplay.
_EXPORT_MODULES = {
    "FEATURES": "simulation.feature_selection",
    "Character": "simulation.characters",
    "Context": "simulation.context",
    "Crowd": "simulation.characters",
    "Feature": "simulation.feature",
    "Level": "spatial",
    "ObstacleHandle": "simulation.features.obstacles.handle",
    "Report": "simulation.feature",
    "Scenario": "simulation.scenarios",
    "Sharing": "simulation.sharing",
    "Simulation": "simulation.simulation",
    "Spawn": "simulation.context",
    "View": "viewer.view",
    "content_json_schema": "simulation.json_schemas",
    "explain": "simulation.explain",
    "play": "viewer.playing",
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name not in _EXPORT_MODULES:
            raise AttributeError(f"module 'warband' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"warband.{_EXPORT_MODULES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
