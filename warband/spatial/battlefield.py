"""The battlefield: a generated square level of hills and plains inside a wall, with terraces, ruins and pillars.

The ground is cut into plots of about 20 m, and each has one structure, so that every part of a field of any size gives
characters the same mix of flat ground, slopes, ramps, stairs and walls.
"""

import math

import numpy as np

from warband.arguments import Floats, as_non_negative_integer, as_number
from warband.spatial.level import Level
from warband.spatial.mesh.builders import TriangleSoup, build_heightfield, build_instances, merge_soups, prism_faces
from warband.spatial.vector_arrays import cosines_and_sines

MIN_AREA, MAX_AREA = 4.0, 25_000_000.0  # square metres

_QUAD_SIZE = 4.0  # metres between the ground's vertices
_PLOT_QUADS = 5  # quads along a plot
_PAD_QUADS = 3  # quads along the square that a structure stands in
_HILL_OCTAVES = ((40.0, 6.0), (16.0, 1.4))  # the width and the height of each layer of hills
_FULL_HEIGHT_SIDE = 80.0  # a smaller field has lower hills, or it might be all one slope with no room for a terrace
_PLAINS_FRACTION = 0.42  # the fraction of the hills' full height that lies under the plains
_MAX_TERRACE_RELIEF = 1.2  # metres that may be flattened for a terrace, and leave the slopes around it walkable
_FOUNDATION_Z = -0.3  # structures reach this far into the ground


def battlefield(area_m2: float, seed: int = 0) -> Level:
    """A square level of this footprint, centred on the origin. The same arguments give the same level."""
    side = math.sqrt(as_number(area_m2, "area_m2", MIN_AREA, MAX_AREA))
    random = np.random.default_rng(as_non_negative_integer(seed, "seed"))
    quads = max(round(side / _QUAD_SIZE), 2)
    heights = _hill_heights(quads, side / quads, random) * min(side / _FULL_HEIGHT_SIDE, 1)
    structures = _build_structures(heights, side / quads, random)
    ground = build_heightfield(heights[::-1], side / quads)
    soup = merge_soups([ground, *structures, _outer_wall(side, heights.max())])
    return Level.from_triangles(soup.vertices - (side / 2, side / 2, 0), soup.faces)


def _hill_heights(quads: int, quad_size: float, random: np.random.Generator) -> Floats:
    """Heights by [y, x]: layers of smoothed noise, with the lowest parts filled in."""
    total = np.zeros((quads + 1, quads + 1))
    for width, height in _HILL_OCTAVES:
        knot, blend = np.divmod(np.arange(quads + 1) * quad_size / width + random.random(), 1)
        knot = knot.astype(int)
        blend = blend * blend * (3 - 2 * blend)
        noise = random.random((knot[-1] + 2, knot[-1] + 2))
        for _ in "xy":
            noise = (noise[:, knot] * (1 - blend) + noise[:, knot + 1] * blend).T
        total += noise * height
    return np.maximum(total - _PLAINS_FRACTION * math.fsum(height for _, height in _HILL_OCTAVES), 0)


def _build_structures(heights: Floats, quad_size: float, random: np.random.Generator) -> list[TriangleSoup]:
    """A structure for each plot. Flattens `heights` beneath the terraces."""
    quads = len(heights) - 1
    plots = round(quads / _PLOT_QUADS) if quads > _PAD_QUADS else 0
    corners = np.argwhere(np.ones((plots, plots))) * quads // max(plots, 1)
    corners += random.integers(0, max(quads // max(plots, 1) - _PAD_QUADS, 1), corners.shape)
    steps = np.arange(_PAD_QUADS + 1)
    pads = corners[:, 0, None, None] + steps[:, None], corners[:, 1, None, None] + steps
    low, high = heights[pads].min(axis=(1, 2)), heights[pads].max(axis=(1, 2))

    is_terrace = (high - low < _MAX_TERRACE_RELIEF) & (random.permutation(len(corners)) % 3 != 1)
    low[is_terrace] = high[is_terrace] = ((low + high) / 2)[is_terrace]
    heights[pads[0][is_terrace], pads[1][is_terrace]] = low[is_terrace, None, None]

    terraces = [_terrace(4, 4.0), _terrace(6, 3.0)]
    others = [_wall(9.0), _ruin(), _gate(), _pillars()]
    kinds = np.where(
        is_terrace,
        random.integers(0, len(terraces), len(corners)),
        random.integers(0, len(others), len(corners)) + len(terraces),
    )
    centres = (corners[:, ::-1] + _PAD_QUADS / 2) * quad_size
    yaws = random.random(len(corners)) * math.tau
    return [
        _place_instances(shape, centres[kinds == kind], yaws[kinds == kind], low[kinds == kind], high[kinds == kind])
        for kind, shape in enumerate(terraces + others)
    ]


def _place_instances(shape: TriangleSoup, centres: Floats, yaws: Floats, low: Floats, high: Floats) -> TriangleSoup:
    """Copies of a shape, each stretched to reach below the `low` of its ground and to stand above the `high`."""
    x, y, z = shape.vertices.T
    cos, sin = (each[:, None] for each in cosines_and_sines(yaws))
    lifted = z + np.where(z > 0, high[:, None], low[:, None])
    return build_instances(
        np.stack([x * cos - y * sin + centres[:, :1], x * sin + y * cos + centres[:, 1:], lifted], axis=-1), shape.faces
    )


def _extruded(profile: list[tuple[float, float]], length: float) -> TriangleSoup:
    """A prism along X, from a counter-clockwise outline in (y, z) that can be fanned from its first corner."""
    vertices = np.array([(x, y, z) for x in (-length / 2, length / 2) for y, z in profile])
    return TriangleSoup(vertices, prism_faces(len(profile)))


def _moved(shape: TriangleSoup, x: float, y: float, *, rotated: bool = False) -> TriangleSoup:
    vertices = shape.vertices[:, [1, 0, 2]] * (-1, 1, 1) if rotated else shape.vertices
    return TriangleSoup(vertices + np.array([x, y, 0]), shape.faces)


def _terrace(steps: int, width: float) -> TriangleSoup:
    """A deck, with stairs up one end and a ramp up the other."""
    rise = 0.25
    tread = 0.4
    end = 4.8
    ramp = 4.0
    deck = steps * rise
    stairs = [(end - (step + back) * tread, (step + 1) * rise) for step in range(steps) for back in (0, 1)][:-1]
    return _extruded(
        [(0, _FOUNDATION_Z), (end, _FOUNDATION_Z), *stairs, (ramp - end, deck), (-end, 0), (-end, _FOUNDATION_Z)], width
    )


def _wall(length: float, thickness: float = 0.5, height: float = 2.2) -> TriangleSoup:
    """Its top is a ridge, too steep to stand on."""
    half = thickness / 2
    return _extruded(
        [(-half, _FOUNDATION_Z), (half, _FOUNDATION_Z), (half, height), (0, height + thickness), (-half, height)],
        length,
    )


def _ruin() -> TriangleSoup:
    return merge_soups([_moved(_wall(7.0), 0, -2.5), _moved(_wall(5.0), -3.2, 0.1, rotated=True)])


def _gate() -> TriangleSoup:
    return merge_soups(_moved(_wall(3.8), x, 0) for x in (-3.1, 3.1))


def _pillars() -> TriangleSoup:
    return merge_soups(_moved(_wall(1.0, 1.0, 3.0), x, y) for x in (-2.5, 2.5) for y in (-2.5, 2.5))


def _outer_wall(side: float, highest_ground: float) -> TriangleSoup:
    thickness = 0.2
    wall = _wall(side, thickness, highest_ground + 4)
    lines = (thickness / 2, side - thickness / 2)
    return merge_soups(
        [*(_moved(wall, side / 2, y) for y in lines), *(_moved(wall, x, side / 2, rotated=True) for x in lines)]
    )
