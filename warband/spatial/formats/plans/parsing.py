"""The text of WKT and GeoJSON, as shapely geometries."""

import re

import numpy as np
import shapely
from shapely.geometry import shape

from warband.errors import LevelError
from warband.spatial.formats.schema import parse_json

_MAX_DEPTH = 100  # of brackets. GEOS would overflow the stack on some thousands
_SRID = re.compile(r"SRID=\d+;", re.IGNORECASE)


def parse_wkt(text: str) -> list[shapely.Geometry]:
    """One geometry or several, each of which may begin with PostGIS's `SRID=n;`."""
    data = _SRID.sub("", text).encode(errors="replace")
    letters = np.frombuffer(data, np.uint8)
    brackets = np.flatnonzero((letters == ord("(")) | (letters == ord(")")))
    depths = np.cumsum(np.where(letters[brackets] == ord("("), 1, -1))
    if depths.max(initial=0) > _MAX_DEPTH:
        raise LevelError("It is nested too deeply to be read.")
    ends = (brackets[depths == 0] + 1).tolist()
    pieces = [data[start:end].strip().decode() for start, end in zip([0, *ends], [*ends, None], strict=True)]
    try:
        with np.errstate(all="ignore"):
            return [shapely.from_wkt(piece) for piece in pieces if piece]
    except NotImplementedError:
        raise LevelError("It has true curves, which are not read. Export them as short straight pieces.") from None
    except shapely.errors.ShapelyError as error:
        cause = str(error).partition(": ")[2].strip()[:200]
        example = "POLYGON ((0 0, 9 0, 9 5, 0 5, 0 0))"
        raise LevelError(f"It cannot be read as WKT ({cause}). A plan looks like {example}.") from None


def parse_geojson(text: str) -> list[shapely.Geometry]:
    """The geometries of a feature collection, of a feature, or of a bare geometry."""
    return _geometries_of(parse_json(text, "GeoJSON"), "")


def _geometries_of(value: object, key: str) -> list[shapely.Geometry]:
    where = f"It cannot be read as GeoJSON: {key.removeprefix('.')[-200:] or 'the whole'}"
    if not isinstance(value, dict) or not isinstance(kind := value.get("type"), str):
        raise LevelError(f'{where} has no "type". Save it again.')
    if kind.lower() == "feature":
        return [] if value.get("geometry") is None else _geometries_of(value["geometry"], f"{key}.geometry")
    if members := {"featurecollection": "features", "geometrycollection": "geometries"}.get(kind.lower()):
        if not isinstance(items := value.get(members), list):
            raise LevelError(f'{where} has no list of "{members}". Save it again.')
        return [each for row, item in enumerate(items) for each in _geometries_of(item, f"{key}.{members}[{row}]")]
    try:
        return [shape(value | {"coordinates": _with_three_numbers(value["coordinates"])})]
    except (shapely.errors.ShapelyError, ValueError, TypeError, LookupError, OverflowError) as error:
        raise LevelError(f"{where} is no {kind[:40]} with valid coordinates ({error!s:.200}). Save it again.") from None


def _with_three_numbers(coordinates: object) -> object:
    """A position may have two numbers, or more than three, even within one ring."""
    if not isinstance(coordinates, list) or not coordinates:
        return coordinates
    if isinstance(coordinates[0], list):
        return [_with_three_numbers(each) for each in coordinates]
    return [*coordinates, np.nan][:3] if len(coordinates) > 1 else coordinates
