"""What marks a layer, a tile or an object of a Tiled map as a wall."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from warband.errors import LevelError, LimitError, did_you_mean
from warband.spatial.formats.tiled.document import Labelled, Layer

WALL_WORDS = frozenset(
    {"wall", "walls", "solid", "solids", "obstacle", "obstacles", "blocked"}
    | {"collision", "collisions", "collide", "collides", "collider", "colliders", "collidable"}
)
MAX_GROUP_DEPTH = 100


@dataclass(frozen=True)
class PlacedLayer:
    """A layer with what it takes from the groups that contain it."""

    layer: Layer
    is_wall: bool
    offset: tuple[float, float]  # pixels on the screen


def is_marked_as_wall(labelled: Labelled) -> bool:
    return any(map(_has_wall_word, (labelled.name, labelled.class_, *_true_properties(labelled.properties))))


def flatten_layers(layers: list[Layer], walls: tuple[str, ...] | None) -> list[PlacedLayer]:
    """Every layer and group, at any depth. `walls` names those that block, in place of their own marks."""
    placed = list(_flatten(layers, walls, False, (0.0, 0.0), 0))
    known = [each.layer.name for each in placed]
    for name in walls or ():
        if name not in known:
            raise LevelError(f"walls names the layer {name!r}, which it does not have. {did_you_mean(name, known)}")
    return placed


def _flatten(
    layers: list[Layer], walls: tuple[str, ...] | None, in_wall: bool, origin: tuple[float, float], depth: int
) -> Iterator[PlacedLayer]:
    if layers and depth > MAX_GROUP_DEPTH:
        raise LimitError(f"Its groups are nested more than {MAX_GROUP_DEPTH} deep. Move the layers up.")
    for layer in layers:
        is_wall = in_wall or (is_marked_as_wall(layer) if walls is None else layer.name in walls)
        offset = origin[0] + layer.offsetx, origin[1] + layer.offsety
        yield PlacedLayer(layer, is_wall, offset)
        yield from _flatten(layer.layers, walls, is_wall, offset, depth + 1)


def _true_properties(properties: dict[str, object]) -> Iterator[str]:
    for name, value in properties.items():
        if isinstance(value, dict):
            yield from _true_properties(value)
        elif value == 1 or (isinstance(value, str) and value.strip().lower() in ("true", "1")):
            yield name


@lru_cache(maxsize=4096)
def _has_wall_word(label: str) -> bool:
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", label)}
    return bool(words & WALL_WORDS) and not words & {"no", "non", "not"}
