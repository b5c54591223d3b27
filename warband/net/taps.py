"""Reading a world's events from outside, quickly enough to do it on every tick."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from warband.ecs import World
from warband.ecs.channels import Channel
from warband.net.shapes import Shape

News = list[tuple[int, NDArray[Any]]]  # records, for each class that has any, by its place in some list


class Tap:
    """Gives the events of some classes that have been sent since it last did. Ask before each tick and after it."""

    def __init__(self, world: World, shapes: Sequence[Shape]) -> None:
        self._channels = [world._channels.of(shape.layout) for shape in shapes]
        self._marks = self._ends()

    def drain(self) -> News:
        marks, self._marks = self._marks, self._ends()
        if marks == self._marks:
            return []
        news = [(at, self._channels[at].since(mark)) for at, mark in enumerate(marks) if mark < self._marks[at]]
        return [(at, records) for at, records in news if len(records)]

    def _ends(self) -> list[int]:
        return [channel.marks[1] for channel in self._channels]


def unread(world: World) -> list[tuple[Channel, dict[Any, int]]]:
    """Each channel in which some systems have events still to see, with their cursors."""
    found = []
    for channel in world._channels.values():
        first, end, _, _ = channel.marks
        cursors = channel.cursors.items() if first < end else ()
        if late := {reader: at for reader, cursor in cursors if (at := cursor.item()) < end}:
            found.append((channel, late))
    return found
