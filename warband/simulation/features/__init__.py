"""The built-in features, in the order that their content is merged and their hooks are called."""

from warband.content.loading.files import DATA_TABLE_SUFFIXES
from warband.content.loading.layers import Importers
from warband.content.skills.unreal_importer import read_skill_table
from warband.simulation.feature import Feature
from warband.simulation.features.abilities import ABILITIES_FEATURE
from warband.simulation.features.armour import ARMOUR_FEATURE
from warband.simulation.features.avoidance import AVOIDANCE_FEATURE
from warband.simulation.features.brains import BRAINS_FEATURE
from warband.simulation.features.core import CORE_FEATURE
from warband.simulation.features.crafting import CRAFTING_FEATURE
from warband.simulation.features.effects import EFFECTS_FEATURE
from warband.simulation.features.firearms import FIREARMS_FEATURE
from warband.simulation.features.inventory import INVENTORY_FEATURE
from warband.simulation.features.melee import MELEE_FEATURE
from warband.simulation.features.mobility import MOBILITY_FEATURE
from warband.simulation.features.mounts import MOUNTS_FEATURE
from warband.simulation.features.movement import MOVEMENT_FEATURE
from warband.simulation.features.navigation import NAVIGATION_FEATURE
from warband.simulation.features.obstacles import OBSTACLES_FEATURE
from warband.simulation.features.perception import PERCEPTION_FEATURE
from warband.simulation.features.powers import POWERS_FEATURE
from warband.simulation.features.skills import SKILLS_FEATURE

ALWAYS_ON: tuple[Feature, ...] = (
    CORE_FEATURE,
    MOVEMENT_FEATURE,
    EFFECTS_FEATURE,
    ABILITIES_FEATURE,
    AVOIDANCE_FEATURE,
    OBSTACLES_FEATURE,
)
OPTIONAL: tuple[Feature, ...] = (
    MOBILITY_FEATURE,
    MELEE_FEATURE,
    MOUNTS_FEATURE,
    NAVIGATION_FEATURE,
    BRAINS_FEATURE,
    SKILLS_FEATURE,
    INVENTORY_FEATURE,
    CRAFTING_FEATURE,
    ARMOUR_FEATURE,
    FIREARMS_FEATURE,
    PERCEPTION_FEATURE,
    POWERS_FEATURE,
)

IMPORTERS: Importers = dict.fromkeys(DATA_TABLE_SUFFIXES, read_skill_table)
"""The built-in features' other file formats. As with TOML, the tables of a feature that is off are ignored."""
