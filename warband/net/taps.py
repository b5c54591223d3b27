"""Reading a world's events from outside, quickly enough to do it on every tick."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from warband.ecs import World
from warband.ecs.channels import Channel
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY
from warband.net.shapes import Shape

News = list[tuple[int, NDArray[Any]]]  # records, for each class that has any, by its place in some list


def _end_of(channel: Channel) -> memoryview:
    """`channel.log.end`, which is many times quicker to read so."""
    log: Any = channel.log
    at = address_of(log) + log._layout.by_name["end"].offset
    return MEMORY[at : at + 8].cast("q")


class Tap:
    """Gives the events of some classes that have been sent since it last did. Ask before each tick and after it."""

    def __init__(self, world: World, shapes: Sequence[Shape]) -> None:
        self._channels = [world._channels.of(shape.layout) for shape in shapes]
        self._ends = list(map(_end_of, self._channels))
        self._marks = [end[0] for end in self._ends]

    def drain(self) -> News:
        marks, self._marks = self._marks, [end[0] for end in self._ends]
        if marks == self._marks:
            return []
        news = [(at, self._channels[at].since(mark)) for at, mark in enumerate(marks) if mark < self._marks[at]]
        return [(at, records) for at, records in news if len(records)]


class Backlog:
    """Finds the channels in which some system has events still to see."""

    def __init__(self, world: World) -> None:
        self._channels = world._channels
        self._ends: dict[Channel, memoryview] = {}

    def unread(self) -> list[tuple[Channel, dict[Any, int]]]:
        """Each with the cursors of those systems."""
        if len(self._ends) != len(self._channels):
            self._ends = {channel: _end_of(channel) for channel in self._channels.values()}
        found = []
        for channel, view in self._ends.items():
            end = view[0]
            if end and (
                late := {reader: at for reader, cursor in channel.cursors.items() if (at := cursor.item()) < end}
            ):
                found.append((channel, late))
        return found
