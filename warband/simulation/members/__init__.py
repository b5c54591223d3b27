"""The members of `Character` and `Crowd`, a module for each feature."""

from warband.simulation.members.core import CoreMembers


class AllMembers(
    CoreMembers,
):
    __slots__ = ()
