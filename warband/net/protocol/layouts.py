"""Layout checks: a component or an event that both sides have must be laid out alike, whether it is shown or not.

Either side may have types that the other lacks. The server tells of its own in the welcome, and as it gains more.
"""

from collections import defaultdict

from warband.content import KINDS
from warband.ecs import World, internals
from warband.ecs.declarations import require_instance_layout
from warband.errors import NetworkError, WarbandError
from warband.net.protocol.codecs import codec_of
from warband.net.protocol.wire import MessageKind, deflate_message, inflate_message, pack_sized, pack_uint
from warband.simulation.character_prefabs import character_components
from warband.simulation.simulation import Simulation


def register_character_components(sim: Simulation) -> None:
    """Make a client's world know what its features give to characters, even where no system names it."""
    for kind in sim.content[KINDS]:
        try:
            components = character_components(sim._context, kind, None)
        except WarbandError:  # a feature may refuse a kind
            continue
        for component in components:
            internals.register_component(sim.world, require_instance_layout(component, "component").cls)


def encode_layouts(world: World) -> bytes:
    pairs = [(name, code) for name, codes in _codes_by_name(world).items() for code in sorted(codes)]
    rows = b"".join(pack_sized(name) + pack_uint(code, 4) for name, code in pairs)
    return deflate_message(MessageKind.LAYOUTS, pack_uint(len(pairs), 4) + rows)


def check_layouts(message: bytes, world: World) -> None:
    """Raise `NetworkError` if the server lays out one of this world's types in another way."""
    unpacker = inflate_message(message)
    theirs = defaultdict(set)
    for _ in range(unpacker.read_uint(4)):
        name = unpacker.read_sized()
        theirs[name].add(unpacker.read_uint(4))
    unpacker.expect_end()
    # Two classes may have one name, and a side may have only one of them.
    differing = [name for name, codes in _codes_by_name(world).items() if codes - theirs[name] and theirs[name] - codes]
    if differing:
        raise NetworkError(
            f"The client's components and events are not the server's: {b', '.join(differing).decode()} "
            "has other fields there. Use the same code on both."
        )


def _codes_by_name(world: World) -> dict[bytes, set[int]]:
    codes = defaultdict(set)
    for layout in (*internals.component_layouts(world), *internals.event_layouts(world)):
        codes[layout.name.encode()].add(codec_of(layout).code)
    return codes
