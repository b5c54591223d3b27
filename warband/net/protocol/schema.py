"""The schema: the types, fields and rates that a server and its clients agree on.

Each side builds it from the `Sharing` of its own features. The handshake compares their digests.
"""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.content import action_names
from warband.ecs import World
from warband.ecs.declarations import require_layout
from warband.ecs.reflection import ByteRows, StructuredArray, container_leaves
from warband.ecs.storage.columns import Rows, as_slice
from warband.errors import DefinitionError, did_you_mean
from warband.kernel.struct_layout import StructLayout
from warband.net.protocol.codecs import RecordCodec, codec_of
from warband.simulation.context import Context
from warband.simulation.feature import Report
from warband.simulation.sharing import Chain
from warband.simulation.simulation import Simulation

SENDS_PER_SECOND = 20
MAX_SECONDS_AHEAD = 2  # of inputs that a client may give before the server has used them
_PLATFORM_BYTES = 4  # that end a view's row, in a level that has platforms


class ShownSpec(NamedTuple):
    """A component that clients see of other entities."""

    codec: RecordCodec
    offsets: NDArray[np.intp]  # of the shown bytes, in the component
    default: NDArray[np.uint8]  # the component's bytes, for the fields that are not shown
    start: int  # of the shown bytes, in a row of a view
    selector: Rows  # `offsets`, as a slice where it can be one


class EventSpec(NamedTuple):
    """A named event, which is replicated to clients."""

    name: str
    report: Report
    codec: RecordCodec
    predicted: bool
    private: bool


class RequestSpec(NamedTuple):
    """An event that a client may send."""

    codec: RecordCodec
    check: Callable[[Context, np.void], None]  # raises `UsageError` for a record that it may not

    def send(self, world: World, record: StructuredArray) -> None:
        world.send_many(self.codec.cls, 1, **{name: record[name] for name in self.codec.layout.by_name})


class ChainSpec(NamedTuple):
    """A linked list of rows in a resource's buffer that belong to one entity."""

    chain: Chain
    row: RecordCodec


class Schema:
    """The schema of one simulation. Messages name an event or a request by its index in these lists."""

    def __init__(self, sim: Simulation) -> None:
        sharings = [feature.sharing for feature in sim._features]
        self.tick_rate = sim.tick_rate
        self.send_interval = max(round(self.tick_rate / SENDS_PER_SECOND), 1)  # ticks
        self.max_inputs_ahead = MAX_SECONDS_AHEAD * self.tick_rate  # inputs
        self.buttons = 2 ** len(action_names(sim.content)) - 1  # a mask
        self.server_only = list(dict.fromkeys(system for each in sharings for system in each.server_only))
        self.restore_hooks = [each.restored for each in sharings]
        self.hidden = {cls for each in sharings for cls in each.hidden}
        self.unjudged = {cls for each in sharings for cls in each.unjudged}
        self.belongings = {cls: field for each in sharings for cls, field in each.belongings.items()}
        self.shown = _shown_specs({cls: names for each in sharings for cls, names in each.shown.items()}, 0)
        observed = {cls: names for each in sharings for cls, names in each.observed.items()}
        self.observed = {each.codec.cls: each for each in _shown_specs(observed, _width_of(self.shown), coarse=True)}
        self.viewed = [*self.shown, *self.observed.values()]  # as they lie in a view's row
        chains = dict.fromkeys(chain for each in sharings for chain in each.chains)
        self.chains = list(map(_chain_spec, chains))
        resources = dict.fromkeys(cls for each in sharings for cls in each.resources)
        self.resources = list(map(_resource_codec, resources))
        predicted = {cls for each in sharings for cls in each.predicted}
        private = {cls for each in sharings for cls in each.private}
        self.events = [
            EventSpec(name, report, _event_codec(report.event), report.event in predicted, report.event in private)
            for name, report in sim._reports.items()
        ]
        requests = {cls: check for each in sharings for cls, check in each.requests.items()}
        self.requests = [RequestSpec(_request_codec(cls), check) for cls, check in requests.items()]
        self.platform_count = len(sim.level.platforms)
        self.has_platforms = self.platform_count > 0
        self.platform_start = _width_of(self.viewed)  # in a view's row
        self.shown_width = self.platform_start + _PLATFORM_BYTES * self.has_platforms
        codecs = [each.codec for each in self.shown]
        self.riding_items = [each.cls for each in codecs if each.has_position and _has_rides_flag(each)]
        self.event_width = max(each.codec.size for each in self.events)

    def platforms_in(self, shown: ByteRows) -> NDArray[np.int32]:
        """The platform that each row of a view rides, or -1. It is empty in a level that has none."""
        if not self.has_platforms:
            return np.empty(0, np.int32)
        return np.frombuffer(shown[:, -_PLATFORM_BYTES:].tobytes(), "<i4").copy()

    def digest(self) -> bytes:
        """A hash that is the same on two sides exactly if they read each other's messages alike."""
        parts = [
            [(each.codec.code, each.offsets.tolist()) for each in self.viewed],
            [each.row.code for each in self.chains],
            [each.code for each in self.resources],
            [(each.name, each.codec.code) for each in self.events],
            [each.codec.code for each in self.requests],
        ]
        return hashlib.sha256(repr(parts).encode()).digest()[:16]


def unshown_spec(cls: type) -> ShownSpec:
    """For a component that a proxy has with its default values."""
    codec = codec_of(require_layout(cls, "component"))
    offsets = np.empty(0, np.intp)
    return ShownSpec(codec, offsets, _default_bytes(codec.layout), 0, offsets)


def _has_rides_flag(codec: RecordCodec) -> bool:
    return "rides" in codec.layout.by_name and codec.layout.dtype["rides"] == np.bool_


def _event_codec(cls: type) -> RecordCodec:
    return codec_of(require_layout(cls, "event"))


def _request_codec(cls: type) -> RecordCodec:
    codec = _event_codec(cls)
    if not codec.entity_fields:
        raise DefinitionError(f"The request {cls.__name__} does not say whose it is. Give it an Entity field.")
    return codec


def _chain_spec(chain: Chain) -> ChainSpec:
    row = container_leaves(require_layout(chain.resource, "resource"))[chain.buffer].item
    assert isinstance(row, StructLayout)
    return ChainSpec(chain, codec_of(row))


def _resource_codec(cls: type) -> RecordCodec:
    layout = require_layout(cls, "resource")
    if container_leaves(layout):
        raise DefinitionError(f"{layout.name} holds a Span or a Buffer, so it cannot be shared. Use an Array.")
    return codec_of(layout)


def _width_of(specs: Sequence[ShownSpec]) -> int:
    """In bytes."""
    return sum(1 + len(each.offsets) for each in specs)


def _shown_specs(components: Mapping[type, Sequence[str]], first_byte: int, coarse: bool = False) -> list[ShownSpec]:
    """In a view's row, each component has a byte that says whether the entity has it, and then its shown bytes."""
    specs = []
    start = first_byte + 1
    for cls, names in components.items():
        codec = codec_of(require_layout(cls, "component"))
        fields = codec.layout.by_name
        if unknown := [name for name in names if name not in fields]:
            raise DefinitionError(
                f"{cls.__name__} has no field {unknown[0]!r} to show. {did_you_mean(unknown[0], fields)}"
            )
        if cls is not Transform:  # which is always shown
            offsets = codec.offsets_of(list(names or fields))
            if coarse:
                offsets = offsets[~np.isin(offsets, codec.low_float_offsets())]
            specs.append(ShownSpec(codec, offsets, _default_bytes(codec.layout), start, as_slice(offsets)))
            start += 1 + len(offsets)
    return specs


def _default_bytes(layout: StructLayout) -> NDArray[np.uint8]:
    default = np.zeros(layout.size, np.uint8)
    for field in layout.fields:
        if field.default is not dataclasses.MISSING:
            default[field.offset : field.offset + field.layout.size] = list(field.layout.pack(field.default))
    return default
