"""The obstacles feature: parts of the level that are added, moved, opened, shut and removed while it runs."""

from warband.simulation.feature import Feature
from warband.systems.order import systems_of

OBSTACLES_FEATURE = Feature("obstacles", systems=systems_of("obstacles"))
