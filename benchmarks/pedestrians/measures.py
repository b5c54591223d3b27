"""Measures: what is read from trajectories, real or simulated, with PedPy."""

import numpy as np
import pandas as pd
import pedpy
from pedpy import TrajectoryData

from benchmarks.pedestrians.setups import BODY_WIDTH, Floats

Line = tuple[tuple[float, float], tuple[float, float]]
Box = tuple[float, float, float, float]  # west, south, east, north

_SPEED_SECONDS = 0.2  # before and after a frame
_AWAY_DISTANCE = 0.05  # metres in a second; heads sway by less


def crossing_times(walks: TrajectoryData, line: Line) -> Floats:
    """When each who crosses a line first does, in order."""
    _, crossings = pedpy.compute_n_t(traj_data=walks, measurement_line=pedpy.MeasurementLine(line))
    return np.sort(crossings["frame"].to_numpy()) / walks.frame_rate


def flow(times: Floats) -> float:
    """People a second: the slope of the count, without the first and the last tenth."""
    steady = slice(len(times) // 10, len(times) - len(times) // 10)
    return float(np.polyfit(times[steady], np.arange(len(times))[steady], 1)[0]) if len(times) > 2 else 0.0


def density_and_speed(walks: TrajectoryData, box: Box, start: float, end: float) -> tuple[float, float]:
    """The mean density in a box between two times, and the mean speed of those in it."""
    west, south, east, north = box
    area = pedpy.MeasurementArea([(west, south), (east, south), (east, north), (west, north)])
    each = pedpy.compute_individual_speed(
        traj_data=walks,
        frame_step=round(_SPEED_SECONDS * walks.frame_rate),
        speed_calculation=pedpy.SpeedCalculation.BORDER_SINGLE_SIDED,
    )
    rows = walks.data.merge(each, on=["id", "frame"])
    is_counted = rows.x.between(west, east) & rows.y.between(south, north)
    frames = start * walks.frame_rate, end * walks.frame_rate
    densities = pedpy.compute_classic_density(traj_data=walks, measurement_area=area)
    return (
        float(densities.density[densities.frame.between(*frames)].mean()),
        float(rows.speed[is_counted & rows.frame.between(*frames)].mean()),
    )


def queue_offset(walks: TrajectoryData, seconds: float) -> float:
    """How far to one side of a door at the origin the middle of those at y > 0 is."""
    waiting = walks.data[(walks.data.frame == round(seconds * walks.frame_rate)) & (walks.data.y > 0)]
    return float(abs(waiting.x.mean()))


def path_ratio(walks: TrajectoryData) -> float:
    """The median of the length of a path to y = 0, over the straight distance between its ends."""
    paths = _sampled(walks, 1 / 5).query("y > 0").groupby("id")[["x", "y"]]
    lengths = paths.apply(lambda path: np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
    return float((lengths / np.linalg.norm(paths.last() - paths.first(), axis=1)).median())


def percent_moving_away(walks: TrajectoryData) -> float:
    """The seconds in which one at y > 0 gets further from a door at the origin."""
    waiting = _sampled(walks, 1).query("y > 0")
    gains = np.hypot(waiting.x, waiting.y).groupby(waiting.id).diff().dropna()
    return float(100 * (gains > _AWAY_DISTANCE).mean())


def lane_order(walks: TrajectoryData, half_length: float = 2.0) -> float:
    """For those near x = 0, the mean square of the mean direction along x of all within a body's width of their line.

    It is 1 if the two directions keep apart, and near 0 if they are mixed.
    """
    rows = _sampled(walks, 1)
    rows = rows.assign(way=np.sign(rows.groupby("id").x.transform(lambda x: x.iloc[-1] - x.iloc[0])))
    orders = []
    for _, frame in rows[rows.x.abs() < half_length].groupby("frame"):
        y = frame.y.to_numpy()
        shares_line = np.abs(y[:, None] - y) < BODY_WIDTH
        orders.append((shares_line @ frame.way.to_numpy() / shares_line.sum(axis=1)) ** 2)
    return float(np.concatenate(orders).mean())


def count_through(walks: TrajectoryData, distance: float) -> int:
    """How many end at least so far from where they began."""
    paths = _sampled(walks, 1 / 5).groupby("id")[["x", "y"]]
    return int((np.linalg.norm(paths.last() - paths.first(), axis=1) >= distance).sum())


def _sampled(walks: TrajectoryData, seconds: float) -> pd.DataFrame:
    rows = walks.data[["id", "frame", "x", "y"]]
    return rows[rows.frame % round(seconds * walks.frame_rate) == 0].sort_values(["id", "frame"])
