"""The built-in features, in the order their content is laid and their hooks are called."""

from warband.simulation.feature import Feature
from warband.simulation.features.core import CORE

ALWAYS_ON: tuple[Feature, ...] = (CORE,)
OPTIONAL: tuple[Feature, ...] = ()
