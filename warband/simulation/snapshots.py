"""A simulation's snapshot, and the fixed setup that decides which simulations can restore it."""

from dataclasses import dataclass

from warband.ecs import Snapshot
from warband.simulation.feature import Feature
from warband.spatial import Level


@dataclass(frozen=True)
class SimulationSnapshot:
    """A snapshot of a simulation: the state, and the content that it was running on."""

    _world: Snapshot


@dataclass(frozen=True, eq=False)
class SimulationSetup:
    """A simulation's fixed setup. Simulations with equal ones can restore each other's snapshots."""

    level: Level
    features: tuple[Feature, ...]
    seed: int
    tick_rate: int

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SimulationSetup):
            return False
        is_alike = (self.features, self.seed, self.tick_rate) == (other.features, other.seed, other.tick_rate)
        return is_alike and (self.level is other.level or self.level.digest == other.level.digest)
