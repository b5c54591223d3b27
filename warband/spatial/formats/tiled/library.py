"""The files of a Tiled map: the map itself, and the tilesets and templates that it refers to. Each is read once."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warband.errors import LevelError
from warband.spatial.formats.reading import linked_file, text_of
from warband.spatial.formats.schema import S, parse_json, validated
from warband.spatial.formats.tiled.document import MapObject, Template, Tile, Tileset
from warband.spatial.formats.tiled.tmx import parse_xml

TILE_NUMBER = 0x0FFFFFFF  # of a gid; the bits above say how the tile is flipped
_SHAPES = ("ellipse", "capsule", "point", "polygon", "polyline")


def parse_file(data: bytes, model: type[S]) -> S:
    """A map, tileset or template, as XML or JSON whatever its name."""
    kind = model.__name__.lower()
    text = text_of(data).lstrip()
    tree = parse_xml(text) if text.startswith("<") else parse_json(text, f"a Tiled {kind}")
    found = tree.get("type", kind) if isinstance(tree, dict) else type(tree).__name__
    if found != kind:
        raise LevelError(f"It holds a {found!r:.40}, where a Tiled {kind} is needed.")
    return validated(model, tree, f"a Tiled {kind}")


@dataclass(frozen=True)
class Sheet:
    """A tileset that has been read, with its tiles by id."""

    tileset: Tileset
    tiles: dict[int, Tile]
    folder: Path


class Palette:
    """The tilesets of one map or template, which give its gids their meaning."""

    def __init__(self, sheets: dict[int, Sheet]) -> None:
        self.sheets = sheets  # by first gid
        self._firsts = sorted(sheets)

    def find(self, gid: int) -> tuple[Sheet, Tile]:
        number = gid & TILE_NUMBER
        at = bisect_right(self._firsts, number)
        if not at:
            raise LevelError(f"An object shows tile {number}, which is in none of its tilesets. Save it again.")
        first = self._firsts[at - 1]
        sheet = self.sheets[first]
        return sheet, sheet.tiles.get(number - first) or Tile.model_validate({"id": number - first})

    def described_tiles(self) -> Iterator[tuple[int, Sheet, Tile]]:
        """Those that have more than a picture, by gid. A tileset's gids end where the next one's begin."""
        for first, end in zip(self._firsts, [*self._firsts[1:], TILE_NUMBER + 1], strict=False):
            sheet = self.sheets[first]
            yield from ((first + id_, sheet, tile) for id_, tile in sheet.tiles.items() if first + id_ < end)


class Library:
    def __init__(self) -> None:
        self._sheets: dict[str, Sheet] = {}
        self._templates: dict[str, tuple[MapObject, Palette]] = {}
        self._paths: dict[tuple[Path, str], tuple[Path, str]] = {}

    def palette(self, tilesets: list[Tileset], folder: Path) -> Palette:
        return Palette({tileset.firstgid: self._sheet(tileset, folder) for tileset in tilesets})

    def resolve(self, instance: MapObject, folder: Path, palette: Palette) -> tuple[MapObject, Palette]:
        """An object with what its template gives, and the tilesets that its gid refers to."""
        if not instance.template:
            return instance, palette
        base, its_palette = self._template(*self._locate(folder, instance.template))
        own = {"x", "y"} | (instance.model_fields_set & {"rotation"})
        own |= {key for key in ("name", "class_", "width", "height", "gid") if getattr(instance, key)}
        if any(getattr(instance, key) for key in _SHAPES):
            own |= {*_SHAPES}
        changes = {key: getattr(instance, key) for key in own}
        changes["properties"] = merged(base.properties, instance.properties)
        return base.model_copy(update=changes), palette if instance.gid else its_palette

    def _locate(self, folder: Path, name: str) -> tuple[Path, str]:
        """A file's path, and what tells it from any other file."""
        if (folder, name) not in self._paths:
            path = folder / name.replace("\\", "/")
            self._paths[folder, name] = path, os.path.realpath(path) if os.path.isfile(path) else str(path)
        return self._paths[folder, name]

    def _sheet(self, tileset: Tileset, folder: Path) -> Sheet:
        if not tileset.source:
            return Sheet(tileset, {tile.id: tile for tile in tileset.tiles}, folder)
        path, key = self._locate(folder, tileset.source)
        if key not in self._sheets:
            with linked_file(path) as data:
                tileset = parse_file(data, Tileset)
                if tileset.source:
                    raise LevelError("It refers to yet another tileset. Name that one in the map.")
                self._sheets[key] = self._sheet(tileset, path.parent)
        return self._sheets[key]

    def _template(self, path: Path, key: str) -> tuple[MapObject, Palette]:
        if key not in self._templates:
            with linked_file(path) as data:
                template = parse_file(data, Template)
                if template.object.template:
                    raise LevelError("It refers to yet another template. Save it again from Tiled.")
                tilesets = [template.tileset] if template.tileset else []
                self._templates[key] = template.object, self.palette(tilesets, path.parent)
        return self._templates[key]


def merged(inherited: dict[str, object], own: dict[str, object]) -> dict[str, object]:
    """Properties laid over others. One that is a class keeps the members that are not given again."""
    result = inherited | own
    for name, value in own.items():
        if isinstance(value, dict) and isinstance(under := inherited.get(name), dict):
            result[name] = merged(under, value)
    return result
