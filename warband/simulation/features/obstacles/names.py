"""Obstacles' names, which are stored as bytes in a component."""

import numpy as np

from warband.components.obstacles import Obstacle, ObstacleName
from warband.content.obstacles import encode_name
from warband.ecs import World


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
