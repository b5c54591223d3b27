"""The files of a Tiled map: the map itself, and the tilesets and templates that it refers to. Each is read once."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warband.errors import LevelError
from warband.spatial.formats.common import decode_text, read_linked_file
from warband.spatial.formats.schema import S, parse_json, validated
from warband.spatial.formats.tiled.document import MapObject, Template, Tile, Tileset
from warband.spatial.formats.tiled.tmx import parse_xml

TILE_ID_MASK = 0x0FFFFFFF  # of a gid; the bits above say how the tile is flipped
_SHAPES = ("ellipse", "capsule", "point", "polygon", "polyline")


def parse_file(data: bytes, model: type[S]) -> S:
    """A map, tileset or template, as XML or JSON whatever its name."""
    kind = model.__name__.lower()
    text = decode_text(data).lstrip()
    tree = parse_xml(text) if text.startswith("<") else parse_json(text, f"a Tiled {kind}")
    found = tree.get("type", kind) if isinstance(tree, dict) else type(tree).__name__
    if found != kind:
        raise LevelError(f"It holds a {found!r:.40}, where a Tiled {kind} is needed.")
    return validated(model, tree, f"a Tiled {kind}")


@dataclass(frozen=True)
class LoadedTileset:
    """A tileset that has been read, with its tiles by id."""

    tileset: Tileset
    tiles: dict[int, Tile]
    folder: Path


class GidTable:
    """The tilesets of one map or template, which give its gids their meaning."""

    def __init__(self, tilesets: dict[int, LoadedTileset]) -> None:
        self.tilesets = tilesets  # by first gid
        self._first_gids = sorted(tilesets)

    def find(self, gid: int) -> tuple[LoadedTileset, Tile]:
        number = gid & TILE_ID_MASK
        at = bisect_right(self._first_gids, number)
        if not at:
            raise LevelError(f"An object shows tile {number}, which is in none of its tilesets. Save it again.")
        first = self._first_gids[at - 1]
        loaded = self.tilesets[first]
        return loaded, loaded.tiles.get(number - first) or Tile.model_validate({"id": number - first})

    def described_tiles(self) -> Iterator[tuple[int, LoadedTileset, Tile]]:
        """The tiles that have more than a picture, by gid. A tileset's gids end where the next one's begin."""
        for first, end in zip(self._first_gids, [*self._first_gids[1:], TILE_ID_MASK + 1], strict=False):
            loaded = self.tilesets[first]
            yield from ((first + id_, loaded, tile) for id_, tile in loaded.tiles.items() if first + id_ < end)


class FileCache:
    """The tilesets and templates read so far."""

    def __init__(self) -> None:
        self._tilesets: dict[str, LoadedTileset] = {}
        self._templates: dict[str, tuple[MapObject, GidTable]] = {}
        self._paths: dict[tuple[Path, str], tuple[Path, str]] = {}

    def build_gid_table(self, tilesets: list[Tileset], folder: Path) -> GidTable:
        return GidTable({tileset.firstgid: self._load_tileset(tileset, folder) for tileset in tilesets})

    def apply_template(self, instance: MapObject, folder: Path, gids: GidTable) -> tuple[MapObject, GidTable]:
        """An object with what its template gives, and the tilesets that its gid refers to."""
        if not instance.template:
            return instance, gids
        base, template_gids = self._load_template(*self._locate(folder, instance.template))
        own = {"x", "y"} | (instance.model_fields_set & {"rotation"})
        own |= {key for key in ("name", "class_", "width", "height", "gid") if getattr(instance, key)}
        if any(getattr(instance, key) for key in _SHAPES):
            own |= {*_SHAPES}
        changes = {key: getattr(instance, key) for key in own}
        changes["properties"] = merge_properties(base.properties, instance.properties)
        return base.model_copy(update=changes), gids if instance.gid else template_gids

    def _locate(self, folder: Path, name: str) -> tuple[Path, str]:
        """A file's path, and what tells it from any other file."""
        if (folder, name) not in self._paths:
            path = folder / name.replace("\\", "/")
            self._paths[folder, name] = path, os.path.realpath(path) if os.path.isfile(path) else str(path)
        return self._paths[folder, name]

    def _load_tileset(self, tileset: Tileset, folder: Path) -> LoadedTileset:
        if not tileset.source:
            return LoadedTileset(tileset, {tile.id: tile for tile in tileset.tiles}, folder)
        path, key = self._locate(folder, tileset.source)
        if key not in self._tilesets:
            with read_linked_file(path) as data:
                tileset = parse_file(data, Tileset)
                if tileset.source:
                    raise LevelError("It refers to yet another tileset. Name that one in the map.")
                self._tilesets[key] = self._load_tileset(tileset, path.parent)
        return self._tilesets[key]

    def _load_template(self, path: Path, key: str) -> tuple[MapObject, GidTable]:
        if key not in self._templates:
            with read_linked_file(path) as data:
                template = parse_file(data, Template)
                if template.object.template:
                    raise LevelError("It refers to yet another template. Save it again from Tiled.")
                tilesets = [template.tileset] if template.tileset else []
                self._templates[key] = template.object, self.build_gid_table(tilesets, path.parent)
        return self._templates[key]


def merge_properties(inherited: dict[str, object], own: dict[str, object]) -> dict[str, object]:
    """Properties laid over others. One that is a class keeps the members that are not given again."""
    result = inherited | own
    for name, value in own.items():
        if isinstance(value, dict) and isinstance(under := inherited.get(name), dict):
            result[name] = merge_properties(under, value)
    return result
