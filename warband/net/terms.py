"""The terms are what a server and its clients agree on. Each side works them out from its own features."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.content import action_names
from warband.ecs.columns import as_run
from warband.ecs.declarations import declared
from warband.errors import DefinitionError, did_you_mean
from warband.kernel.layout import ArrayLayout, ScalarLayout
from warband.net.shapes import Shape, shape_of
from warband.simulation.context import Context
from warband.simulation.feature import Report
from warband.simulation.sharing import Chain
from warband.simulation.simulation import Simulation

SENDS_A_SECOND = 20
SECONDS_AHEAD = 2  # of inputs that a client may give before the server has used them


class Shown(NamedTuple):
    shape: Shape
    places: NDArray[np.intp]  # of the shown bytes, in the component
    default: NDArray[np.uint8]  # the component, for the fields that are not shown
    start: int  # of the shown bytes, in a row of a view
    quick_places: slice | NDArray[Any]  # the same as `places`


class Named(NamedTuple):
    name: str
    report: Report
    shape: Shape
    predicted: bool
    private: bool


class Chained(NamedTuple):
    chain: Chain
    row: Shape


class Terms:
    def __init__(self, sim: Simulation) -> None:
        sharings = [feature.sharing for feature in sim._features]

        def listed(name: str) -> list[Any]:
            return list(dict.fromkeys(each for sharing in sharings for each in getattr(sharing, name)))

        def merged(name: str) -> dict[Any, Any]:
            return {key: value for sharing in sharings for key, value in getattr(sharing, name).items()}

        self.tick_rate = sim.tick_rate
        self.send_every = max(round(self.tick_rate / SENDS_A_SECOND), 1)  # ticks
        self.most_ahead = SECONDS_AHEAD * self.tick_rate  # inputs
        self.buttons = 2 ** len(action_names(sim.content)) - 1
        self.server_only = listed("server_only")
        self.hidden, self.unjudged = set(listed("hidden")), set(listed("unjudged"))
        self.belongings: dict[type, str] = merged("belongings")
        self.shown = _shown(merged("shown"))
        self.chains = [_chained(chain) for chain in listed("chains")]
        self.resources = [_plain_resource(cls) for cls in listed("resources")]
        self.events = [
            Named(
                name,
                report,
                _event(report.event),
                report.event in listed("predicted"),
                report.event in listed("private"),
            )
            for name, report in sim._reports.items()
        ]
        self.requests: list[tuple[Shape, Callable[[Context, Any], None]]] = [
            (_request(cls), vet) for cls, vet in merged("requests").items()
        ]
        self.shown_width = sum(1 + len(each.places) for each in self.shown)
        self.event_width = max(each.shape.size for each in self.events)

    def digest(self) -> bytes:
        """The same on two sides exactly if they read each other's messages alike."""
        facts = [
            [(each.shape.code, each.places.tolist()) for each in self.shown],
            [each.row.code for each in self.chains],
            [each.code for each in self.resources],
            [(each.name, each.shape.code) for each in self.events],
            [shape.code for shape, _ in self.requests],
        ]
        return hashlib.sha256(repr(facts).encode()).digest()[:16]


def _event(cls: type) -> Shape:
    return shape_of(declared(cls, "event"))


def _request(cls: type) -> Shape:
    if not _event(cls).parties:
        raise DefinitionError(f"The request {cls.__name__} does not say whose it is. Give it an Entity field.")
    return _event(cls)


def _chained(chain: Chain) -> Chained:
    buffer: Any = declared(chain.resource, "resource").by_name[chain.buffer].layout
    return Chained(chain, shape_of(buffer.fields[0].layout.item))


def _plain_resource(cls: type) -> Shape:
    layout = declared(cls, "resource")
    if not all(isinstance(leaf, ScalarLayout | ArrayLayout) for _, leaf in layout.leaves()):
        raise DefinitionError(f"{layout.name} holds a Span or a Buffer, so it cannot be shared. Use an Array.")
    return shape_of(layout)


def _shown(components: dict[type, Sequence[str]]) -> list[Shown]:
    """In a row, each has a byte that says whether the entity has it, and then its shown bytes."""
    shown, start = [], 1
    for cls, names in components.items():
        shape = shape_of(declared(cls, "component"))
        fields = shape.layout.by_name
        if unknown := [name for name in names if name not in fields]:
            raise DefinitionError(
                f"{cls.__name__} has no field {unknown[0]!r} to show. {did_you_mean(unknown[0], fields)}"
            )
        if cls is not Transform:  # which is always shown
            places = shape.bytes_of(list(names or fields))
            shown.append(Shown(shape, places, _default(shape), start, as_run(places)))
            start += 1 + len(places)
    return shown


def _default(shape: Shape) -> NDArray[np.uint8]:
    default = np.zeros(shape.size, np.uint8)
    for field in shape.layout.fields:
        if field.default is not dataclasses.MISSING:
            default[field.offset : field.offset + field.layout.size] = list(field.layout.pack(field.default))
    return default
