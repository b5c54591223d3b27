"""Setups: the floor of each experiment, and who enters it when and where. All are in metres and seconds."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from pedpy import TrajectoryData
from shapely import box

Floats = NDArray[np.float64]

BODY_WIDTH = 0.4
CORRIDOR_WIDTH = 1.8
WIDE_DOOR_MIDDLE = 0.9
_WALL_CLEARANCE = 0.21


@dataclass(frozen=True)
class Setup:
    """A run to simulate. One who is due enters as soon as there is room, and leaves on reaching the area's end."""

    area: shapely.Polygon
    times: Floats
    places: Floats
    goals: Floats
    inside: shapely.Polygon  # one who steps out of this has left
    seconds: float  # after which the run is given up


def entries_of(recorded: TrajectoryData) -> tuple[Floats, Floats]:
    """When and where each person is first seen."""
    first = recorded.data.sort_values("frame").groupby("id").first()
    return (first.frame - first.frame.min()).to_numpy() / recorded.frame_rate, first[["x", "y"]].to_numpy()


def standing_crowd(count: int, width: float, spacing: float, seed: int) -> Floats:
    """Places in staggered rows, centred on x = 0, from y = 0.5 upwards."""
    columns = int((width - BODY_WIDTH - 0.1) / spacing + 0.5)
    row, column = np.divmod(np.arange(count), columns)
    places = np.column_stack([(column - (columns - 1) / 2 + (row % 2 - 0.5) / 2) * spacing, 0.5 + row * spacing])
    return places + np.random.default_rng(seed).uniform(-0.5, 0.5, places.shape) * (spacing - BODY_WIDTH)


def narrow_door(places: Floats, room_width: float = 5.6, door_width: float = 0.5) -> Setup:
    """`040_c_56`: a passage of 1.1 m with bevelled corners, at y = 0. People walk towards -y."""
    room, door, back = room_width / 2, door_width / 2, max(6.7, places[:, 1].max() + 1)
    half = [(room, back), (room, 0), (door + 0.15, 0), (door, -0.15), (door, -1.1), (2.8, -1.1), (2.8, -8)]
    area = shapely.Polygon([*half, *[(-x, y) for x, y in reversed(half)]])
    return _setup(area, np.zeros(len(places)), places, (0, -7), box(-9, -3, 9, 99), len(places) * 2 + 20)


def wide_door(times: Floats, places: Floats, width: float = 3.0) -> Setup:
    """`AO_300`: a door in a wall 1.06 m thick, at y = 0. People walk towards +y."""
    door = box(WIDE_DOOR_MIDDLE - width / 2, -1, WIDE_DOOR_MIDDLE + width / 2, 1)
    area = shapely.union_all([box(-2.25, min(-8.5, places[:, 1].min() - 1), 4, -0.53), door, box(-2.25, 0.53, 4, 16)])
    seconds = times.max() + len(places) / width + 20
    return _setup(area, times, places, (WIDE_DOOR_MIDDLE, 15), box(-9, -99, 9, 6), seconds)


def corridor(times: Floats, places: Floats, exit_width: float, width: float = CORRIDOR_WIDTH) -> Setup:
    """`uo`: a corridor from y = 4 to its exit at y = -4, between two wider spaces."""
    opening = box((width - exit_width) / 2, -4.2, (width + exit_width) / 2, -4)
    area = shapely.union_all([box(-1, 4, width + 1, 9), box(0, -4, width, 4), opening, box(-1, -14, width + 1, -4.2)])
    seconds = times.max() + len(places) / exit_width + 20
    return _setup(area, times, places, (width / 2, -13), box(-9, -6.5, 9, 99), seconds)


def column(density: float, seed: int, width: float = CORRIDOR_WIDTH, length: float = 50.0) -> Setup:
    """A column of people at one density that walks towards +x, in a corridor that has no ends within reach."""
    count = round(density * width * length)
    lanes = int(width / (BODY_WIDTH + 0.04))
    order = np.r_[0:lanes:2, 1:lanes:2]
    x = (np.arange(count) + np.random.default_rng(seed).uniform(0, 1, count)) * length / count
    places = np.column_stack([x, (order[np.arange(count) % lanes] + 0.5) * width / lanes])
    area = box(-1, 0, length + 61, width)
    return _setup(area, np.zeros(count), places, places + np.array([60, 0]), area, 14)


def counterflow(times: Floats, places: Floats, width: float = 4.1) -> Setup:
    """`bi_corr`: each walks to the far end of a corridor along x, on the line where it entered."""
    goals = np.column_stack([np.where(places[:, 0] < 0, 9, -10), np.clip(places[:, 1], 0.3, width - 0.3)])
    return _setup(box(-11, 0, 10, width), times, places, goals, box(-6.5, -9, 5.5, 99), times.max() + 60)


def crossing(seed: int, count: int = 480, inflow: float = 0.6, width: float = 4.0) -> Setup:
    """Two corridors that cross at the origin, with `inflow` people a metre a second into each."""
    half = width / 2
    times = np.arange(count) // 2 / (inflow * width)
    across = np.random.default_rng(seed).uniform(0.3 - half, half - 0.3, count)
    places, goals = (np.column_stack([np.full(count, along), across]) for along in (-10.0, 13.0))
    places[1::2], goals[1::2] = places[1::2, ::-1].copy(), goals[1::2, ::-1].copy()
    area = box(-11, -half, 14, half).union(box(-half, -11, half, 14))
    return _setup(area, times, places, goals, box(-99, -99, 9, 9), times.max() * 2 + 60)


def _setup(
    area: shapely.Polygon,
    times: Floats,
    places: Floats,
    goals: Floats | tuple[float, float],
    inside: shapely.Polygon,
    seconds: float,
) -> Setup:
    """The recordings follow heads, which lean nearer to walls than a body can stand. Such places are moved in."""
    moves = shapely.shortest_line(area.buffer(-_WALL_CLEARANCE), shapely.points(places))
    places = shapely.get_coordinates(moves)[::2]
    return Setup(area.simplify(0), times, places, np.broadcast_to(goals, places.shape), inside, seconds)
