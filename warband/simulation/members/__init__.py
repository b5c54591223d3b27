"""The members of `Character` and `Crowd`, a module for each feature."""

from warband.simulation.members.abilities import AbilityMembers
from warband.simulation.members.core import CoreMembers
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.melee import MeleeMembers
from warband.simulation.members.mounts import MountMembers
from warband.simulation.members.movement import MovementMembers
from warband.simulation.members.navigation import NavigationMembers


class AllMembers(
    CoreMembers,
    MovementMembers,
    NavigationMembers,
    AbilityMembers,
    MeleeMembers,
    MountMembers,
    EffectMembers,
):
    __slots__ = ()
