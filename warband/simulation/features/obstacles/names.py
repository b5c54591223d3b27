"""Obstacles' names, which are stored as bytes in a component."""

import numpy as np

from warband.components.obstacles import MAX_NAME_BYTES, Obstacle, ObstacleName
from warband.ecs import World
from warband.errors import LimitError, UsageError


def encode_name(name: object) -> bytes:
    """A name as `ObstacleName.text` holds it."""
    if not isinstance(name, str) or not name.isprintable():
        raise UsageError(f"`name` is {name!r:.60}. Give one line of text.")
    text = name.encode()
    if len(text) > MAX_NAME_BYTES:
        raise LimitError(f"The name {name!r:.80} has {len(text)} bytes, and the limit is {MAX_NAME_BYTES}. Shorten it.")
    return text.ljust(MAX_NAME_BYTES, b"\0")


def decode_name(record: np.void) -> str:
    return record.tobytes().rstrip(b"\0").decode(errors="replace")


def find_named(world: World, name: str) -> int:
    """The entity of the obstacle that has a name, or 0."""
    words = np.frombuffer(encode_name(name), np.uint64)
    last = max(len(name.encode()) - 1, 0) // 8  # names most often differ at their ends
    for ids, names in world.query(ObstacleName, having=[Obstacle]):
        table = names["text"].view(np.uint64)
        likely = np.flatnonzero((table[:, last] == words[last]) & (table[:, 0] == words[0]))
        if len(rows := likely[(table[likely] == words).all(axis=1)]):
            return int(ids[rows[0]])
    return 0


def all_names(world: World) -> list[str]:
    return [decode_name(each) for _, names in world.query(ObstacleName, having=[Obstacle]) for each in names]
