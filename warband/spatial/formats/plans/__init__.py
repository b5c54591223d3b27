"""Floor plans: a walkable area as polygons, from shapely, WKT or GeoJSON. Its edges and its holes are walls."""

from collections.abc import Iterable

import numpy as np

from warband.arguments import MAX_COORDINATE
from warband.errors import LevelError, LimitError, UsageError, requires_extra
from warband.spatial.formats.common import WALL_HEIGHT, LevelData, ReadRequest, decode_text, no_area_note

with requires_extra("plans", "A floor plan"):
    import shapely

    from warband.spatial.formats.plans.area import polygons_in, single_parts, walkable_area
    from warband.spatial.formats.plans.extrusion import extrude
    from warband.spatial.formats.plans.parsing import parse_geojson, parse_wkt
    from warband.spatial.formats.plans.units import check_not_degrees, check_not_millimetres

MAX_PLAN_CORNERS = 1_000_000


def read_wkt(request: ReadRequest) -> LevelData:
    return build_plan(decode_text(request.data), request.height or WALL_HEIGHT, request.scale, request.is_unit_given)


def read_geojson(request: ReadRequest) -> LevelData:
    return build_plan(
        parse_geojson(decode_text(request.data)), request.height or WALL_HEIGHT, request.scale, request.is_unit_given
    )


def build_plan(area: object, height: float, scale: float, is_unit_given: bool) -> LevelData:
    """`area` is a shapely geometry, its WKT, or a list of either. The floor is at a height of 0."""
    parts = single_parts(_as_geometries(area))
    polygons = polygons_in(parts)
    if not polygons:
        found = f"only a {parts[0].geom_type}" if parts else "nothing in it"
        raise LevelError(f"The plan has {found}. Give the walkable area as a polygon.")
    corners = shapely.get_coordinates(polygons, include_z=True)
    if len(corners) > MAX_PLAN_CORNERS:
        raise LimitError(f"The plan has {len(corners):,} corners, and the limit is {MAX_PLAN_CORNERS:,}. Simplify it.")
    if not np.isfinite(corners[:, :2]).all():
        raise LevelError("The plan has a coordinate that is no number. Correct it.")
    if (reach := np.abs(corners[:, :2]).max() * scale) > MAX_COORDINATE:
        raise LevelError(
            f"The plan reaches {reach:.3g} m from the origin, and the limit is {MAX_COORDINATE / 1000:,.0f} km. "
            f"If it is in millimetres, give scale={scale / 1000:g}."
        )
    check_not_degrees(corners[:, :2] * scale)
    walkable, origin = walkable_area(polygons, scale)
    hints = () if is_unit_given else check_not_millimetres(walkable, origin)
    if lines := sum(part.length > 0 for part in parts if not isinstance(part, shapely.Polygon)):
        hints += (
            f"Lines left out: {lines:,}. If they are walls, give them a thickness, and cut them out of the area.",
        )
    heights = corners[np.isfinite(corners[:, 2]), 2] * scale
    if len(heights) and np.ptp(heights) > 1:
        hints += (f"The plan's Z runs from {heights.min():g} to {heights.max():g} m, and all of it is laid at 0.",)
    notes = no_area_note("Points", sum(isinstance(part, shapely.Point) for part in parts))
    soup = extrude(walkable, height)
    return LevelData(soup._replace(vertices=soup.vertices + np.append(origin, 0)), 0.0, hints=hints, notes=notes)


def _as_geometries(area: object) -> list[shapely.Geometry]:
    items = list(area) if isinstance(area, Iterable) and not isinstance(area, str | bytes | dict) else [area]
    geometries = []
    for item in items:
        if not isinstance(item, str | shapely.Geometry):
            raise UsageError(
                f"area has a {type(item).__name__}. Give a shapely geometry or its WKT, or a list of them."
            )
        geometries += parse_wkt(item) if isinstance(item, str) else [item]
    return geometries
