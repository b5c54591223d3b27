"""Tiled's XML (TMX, TSX and TX), turned into the shape of its JSON so that one schema reads both."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from warband.errors import LevelError

Table = dict[str, object]

_LAYER_TYPES = {"layer": "tilelayer", "objectgroup": "objectgroup", "imagelayer": "imagelayer", "group": "group"}
_DECLARATION = re.compile("<!(ENTITY|ATTLIST)")  # either can make a small file unpack to a huge one


def parse_xml(text: str) -> Table:
    if declaration := _DECLARATION.search(text):
        raise LevelError(f"It declares an XML {declaration[1]}, which Tiled never writes. Save it again from Tiled.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise LevelError(f"It cannot be read as Tiled's XML ({error}). Save it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # less its namespace
    convert = {"map": _map, "tileset": _tileset, "template": _template}.get(root.tag)
    return (convert(root) if convert else {}) | {"type": root.tag}


def _map(element: Element) -> Table:
    return element.attrib | {"tilesets": list(map(_tileset, element.findall("tileset"))), "layers": _layers(element)}


def _template(element: Element) -> Table:
    parts = {"tileset": _tileset, "object": _object}
    return {child.tag: parts[child.tag](child) for child in element if child.tag in parts}


def _tileset(element: Element) -> Table:
    table: Table = element.attrib | {"tiles": list(map(_tile, element.findall("tile")))}
    return table | {child.tag: child.attrib for child in element if child.tag in ("tileoffset", "grid")}


def _tile(element: Element) -> Table:
    table = _labelled(element)
    if (image := element.find("image")) is not None:
        table |= {"imagewidth": image.get("width", 0), "imageheight": image.get("height", 0)}
    if (shapes := element.find("objectgroup")) is not None:
        table["objectgroup"] = {"objects": list(map(_object, shapes.findall("object")))}
    return table


def _layers(parent: Element) -> list[Table]:
    return [_layer(element) for element in parent if element.tag in _LAYER_TYPES]


def _layer(element: Element) -> Table:
    table = _labelled(element)
    table["type"] = _LAYER_TYPES[element.tag]
    table["layers"] = _layers(element)
    table["objects"] = list(map(_object, element.findall("object")))
    if element.tag == "layer" and (data := element.find("data")) is not None:
        table |= {key: data.get(key, "") for key in ("encoding", "compression")}
        table["chunks"] = [chunk.attrib | {"data": _tiles(chunk)} for chunk in data.findall("chunk")]
        table["data"] = _tiles(data)
    return table


def _tiles(element: Element) -> str:
    """Tiles that are written as elements come out as CSV."""
    return ",".join(tile.get("gid", "0") for tile in element.findall("tile")) or _text(element).strip()


def _text(element: Element) -> str:
    return element.text or ""


def _object(element: Element) -> Table:
    table = _labelled(element)
    for child in element:
        if child.tag in ("ellipse", "capsule", "point"):
            table[child.tag] = True
        elif child.tag in ("polygon", "polyline"):
            pairs = (pair.partition(",") for pair in child.get("points", "").split())
            table[child.tag] = [{"x": x, "y": y} for x, _, y in pairs]
    return table


def _labelled(element: Element) -> Table:
    return element.attrib | {"properties": _properties(element)}


def _properties(element: Element) -> Table:
    """The value of a property that is a class is a table of its members."""
    return {
        each.get("name", ""): _properties(each) if each.get("type") == "class" else each.get("value", _text(each))
        for each in element.findall("properties/property")
    }
