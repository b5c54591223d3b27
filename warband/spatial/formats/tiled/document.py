"""Tiled's maps, tilesets and templates, as far as they bear on a level. The keys are those of its JSON."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from warband.spatial.formats.schema import Count, Schema

Pixels = Annotated[float, Field(ge=-1e9, le=1e9)]
Side = Annotated[float, Field(ge=1, le=1e9)]
Cells = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Alignment = Literal[
    "unspecified", "topleft", "top", "topright", "left", "center", "right", "bottomleft", "bottom", "bottomright"
]


def _by_name(properties: object) -> object:
    """Tiled has written them as a list since 1.2, and as a table before."""
    if isinstance(properties, list) and all(isinstance(each, dict) for each in properties):
        return {str(each.get("name")): each.get("value") for each in properties}
    return {} if properties is None else properties


class Labelled(Schema):
    name: str = ""
    class_: str = Field("", alias="class")
    properties: Annotated[dict[str, object], BeforeValidator(_by_name)] = Field({})


class Typed(Labelled):
    """A tile or an object. Only Tiled 1.9 calls its class `class`."""

    @model_validator(mode="before")
    @classmethod
    def _type_is_class(cls, value: object) -> object:
        if isinstance(value, dict):
            return value | {"class": value.get("class") or value.get("type") or ""}
        return value


class Point(Schema):
    x: Pixels = 0
    y: Pixels = 0


class MapObject(Typed):
    x: Pixels = 0
    y: Pixels = 0
    width: Pixels = 0
    height: Pixels = 0
    rotation: Pixels = 0  # degrees, clockwise
    gid: Count = 0
    template: str = ""
    ellipse: bool = False
    capsule: bool = False
    point: bool = False
    polygon: list[Point] | None = None
    polyline: list[Point] | None = None


class Shapes(Schema):
    objects: list[MapObject] = Field([])


class Tile(Typed):
    id: Count
    width: Pixels = 0  # of the part of its image that it shows
    height: Pixels = 0
    imagewidth: Pixels = 0
    imageheight: Pixels = 0
    objectgroup: Shapes | None = None


class Grid(Schema):
    """The grid on which a tileset's collision shapes are drawn."""

    orientation: str = "orthogonal"
    width: Side = 1
    height: Side = 1


class Tileset(Schema):
    firstgid: Count = 1
    source: str = ""
    tilewidth: Pixels = 0
    tileheight: Pixels = 0
    tileoffset: Point | None = None
    grid: Grid | None = None
    fillmode: Literal["stretch", "preserve-aspect-fit"] = "stretch"
    objectalignment: Alignment = "unspecified"
    tiles: list[Tile] = Field([])

    @model_validator(mode="before")
    @classmethod
    def _tiles_as_a_list(cls, value: object) -> object:
        """Before 1.2, tiles and their properties were two tables by id."""
        if not isinstance(value, dict):
            return value
        tiles = value.get("tiles") or {}
        properties = value.get("tileproperties") or {}
        if not (isinstance(tiles, dict) and isinstance(properties, dict)):
            return value
        tiles = dict.fromkeys(properties) | tiles
        listed = [
            (tile or {}) | {"id": key, "properties": properties.get(key)} if isinstance(tile, dict | None) else tile
            for key, tile in tiles.items()
        ]
        return value | {"tiles": listed}


class Template(Schema):
    object: MapObject
    tileset: Tileset | None = None


class Chunk(Schema):
    """A rectangle of tiles."""

    x: Cells = 0
    y: Cells = 0
    width: Count
    height: Count
    data: object = None  # checked when it is decoded, once the sizes are known to be within the limits


class Layer(Labelled):
    type: Literal["tilelayer", "objectgroup", "imagelayer", "group"]
    x: Pixels = 0  # of a tile layer, in cells; only the earliest versions of Tiled let it be set
    y: Pixels = 0
    width: Count | None = None
    height: Count | None = None
    data: object = None
    offsetx: Pixels = 0
    offsety: Pixels = 0
    encoding: Literal["csv", "base64", ""] = ""
    compression: Literal["zlib", "gzip", "zstd", ""] = ""
    chunks: list[Chunk] = Field([])
    objects: list[MapObject] = Field([])
    layers: list["Layer"] = Field([])


class Map(Schema):
    orientation: str = "orthogonal"
    infinite: bool = False
    width: Count
    height: Count
    tilewidth: Side
    tileheight: Side
    tilesets: list[Tileset] = Field([])
    layers: list[Layer]
