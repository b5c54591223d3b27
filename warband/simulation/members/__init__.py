"""The members of `Character` and `Crowd`, a module for each feature."""

from warband.simulation.members.abilities import AbilityMembers
from warband.simulation.members.armour import ArmourMembers
from warband.simulation.members.brains import BrainMembers
from warband.simulation.members.core import CoreMembers
from warband.simulation.members.crafting import CraftingMembers
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.firearms import FirearmMembers
from warband.simulation.members.inventory import InventoryMembers
from warband.simulation.members.melee import MeleeMembers
from warband.simulation.members.mounts import MountMembers
from warband.simulation.members.movement import MovementMembers
from warband.simulation.members.navigation import NavigationMembers
from warband.simulation.members.perception import PerceptionMembers
from warband.simulation.members.skills import SkillMembers


class AllMembers(
    CoreMembers,
    MovementMembers,
    NavigationMembers,
    BrainMembers,
    AbilityMembers,
    MeleeMembers,
    MountMembers,
    SkillMembers,
    InventoryMembers,
    CraftingMembers,
    ArmourMembers,
    FirearmMembers,
    PerceptionMembers,
    EffectMembers,
):
    __slots__ = ()
