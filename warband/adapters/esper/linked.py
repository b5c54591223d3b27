"""The component by which an esper entity stands for an entity of a bare world."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

from warband.ecs import World


@dataclass(frozen=True)
class Linked:
    """The esper component that stands for an entity of a bare world. Pickled or deeply copied, it stands for none."""

    world: World
    id: int

    def __reduce__(self) -> tuple[Callable[[], "Linked"], tuple[()]]:
        return blank_link, ()

    def __copy__(self) -> Self:
        return self


@cache
def blank_link() -> Linked:
    """The link to nothing, which adoption replaces. Hosts' pickles name this function, so it cannot move."""
    return Linked(World(), 0)
