"""Checking a scenario's places against its level: starts, goals and measures that have no floor."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats
from warband.content.documents import KeyPath
from warband.content.script.schema import ScriptGoal
from warband.simulation.scenarios.obstacles import ObstacleSettings
from warband.simulation.scenarios.schema import ScenarioFile
from warband.spatial import Level
from warband.spatial.vector_arrays import lengths_of

_HEADROOM = 0.3  # metres. This and the next are generous, so that no place is refused that some body could use
_MIN_FLOOR_NORMAL = 0.1
_MAX_DEPTH = 2.0  # metres under the lowest floor, beyond which a start is inside a solid
_MIN_FLYING_HEIGHT = 2.0  # metres above the level's lowest point
_GOAL_REACH = 0.3  # metres: a goal that is sunk so little in a wall stands for the floor beside it
_AROUND = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (0.7, 0.7), (-0.7, 0.7), (-0.7, -0.7), (0.7, -0.7)])
_SPACING = 0.1  # metres between the points that are tried along a line or over a box
_MAX_LINE_POINTS, _MAX_SIDE_POINTS = 10_000, 200


def check_places(settings: ScenarioFile, level: Level) -> Iterator[tuple[KeyPath, str]]:
    """Reports what lies off the level or in a wall. Where there are mounts, a goal that is high up may be flown to."""
    flying_height = level.bounds[0, 2] + _MIN_FLYING_HEIGHT if "mounts" in settings.features else np.inf
    floors = _Floors(level, settings.level.stretch_for(settings.agents), settings.level.obstacles)
    for row, group in enumerate(settings.groups):
        if group.at:
            for index in np.flatnonzero(~floors.are_under(np.array(group.at))).tolist():
                yield ("groups", row, "at", index), floors.fault_of(group.at[index])
    for section, owners in (("groups", settings.groups), ("script", settings.script)):
        for row, owner in enumerate(owners):
            for index, goal in enumerate(owner.goals):
                for key, message in _check_goal(goal, floors, flying_height):
                    yield (section, row, "goals", index, *key), message
    for row, measure in enumerate(settings.measures):
        if measure.line and not floors.meets_line(measure.line):
            yield ("measures", row, "line"), f"crosses no floor, so it would count nobody. {floors.remedy}"
        if measure.box and not floors.meets_box(measure.box):
            yield ("measures", row, "box"), f"takes in no floor, so it would count nobody. {floors.remedy}"


def _check_goal(goal: ScriptGoal, floors: "_Floors", flying_height: float) -> Iterator[tuple[KeyPath, str]]:
    if goal.or_nearest or goal.formation:
        return
    if goal.box and goal.box[0][2] < flying_height and not floors.meets_box(goal.box):
        yield ("box",), f"takes in no floor. {floors.remedy}"
    places: dict[KeyPath, tuple[float, ...]] = {("at",): goal.at} if goal.at else {}
    for key in ("nearest", "quickest"):
        places |= {(key, index): place for index, place in enumerate(getattr(goal, key) or ())}
    for path, place in places.items():
        if (len(place) == 2 or place[2] < flying_height) and not floors.is_near(place):
            yield path, f"{floors.fault_of(place)} Or give `or_nearest = true`."


class _Floors:
    """Where a level has floor, water, an obstacle or a platform's way, in the coordinates of a scenario file."""

    def __init__(self, level: Level, stretch: ArrayLike, obstacles: Iterable[ObstacleSettings]) -> None:
        self._level = level
        self._stretch = np.asarray(stretch)
        self._low, self._high = (level.bounds / self._stretch)[:, :2]
        self._other_supports = [
            np.array([tuple(each.low), tuple(each.high)]) for each in level.volumes if each.kind == "water"
        ]
        for platform in level.platforms:
            offsets = np.vstack([np.zeros(3), np.reshape(platform.path, (-1, 3))])
            corners = platform.triangles.reshape(-1, 3)
            self._other_supports.append(np.array([corners.min(0) + offsets.min(0), corners.max(0) + offsets.max(0)]))
        for obstacle in obstacles:
            corners = obstacle.triangles(self._stretch).reshape(-1, 3)
            self._other_supports.append(np.array([corners.min(0), corners.max(0)]))
        (left, bottom), (right, top) = self._low, self._high
        self.remedy = f"Move it onto the floor, within x {left:g} to {right:g} and y {bottom:g} to {top:g}."

    def fault_of(self, place: tuple[float, ...]) -> str:
        is_within = ((self._low <= place[:2]) & (place[:2] <= self._high)).all()
        return f"{'is in a wall, or has no floor' if is_within else 'is outside the level'}. {self.remedy}"

    def are_under(self, places: Floats) -> NDArray[np.bool_]:
        """For each row of two or three numbers, whether there is floor there that is not far above it."""
        flat = places[:, :2] * self._stretch[:2]
        lowest = self._level._floor_finder.lowest_heights(flat, _HEADROOM, _MIN_FLOOR_NORMAL)
        has_floor = lowest <= (places[:, 2] + _MAX_DEPTH if places.shape[1] > 2 else np.inf)
        for low, high in self._other_supports:
            has_floor |= ((low[:2] <= flat) & (flat <= high[:2])).all(axis=1)
        return has_floor

    def is_near(self, place: tuple[float, ...]) -> bool:
        """Whether a goal has floor at any height, as it is moved to the nearest."""
        around = np.array(place[:2]) + _GOAL_REACH * _AROUND / self._stretch[:2]
        return bool(self.are_under(around).any())

    def meets_line(self, line: ArrayLike) -> bool:
        start, end = np.asarray(line)[:, :2]
        count = int(min(float(lengths_of(end - start)) / _SPACING + 2, _MAX_LINE_POINTS))
        return bool(self.are_under(np.linspace(start, end, count)).any())

    def meets_box(self, box: ArrayLike) -> bool:
        corners = np.asarray(box)[:, :2]
        overlap = corners.clip(self._low, self._high)
        low, high = overlap if (corners[0] <= self._high).all() and (self._low <= corners[1]).all() else corners
        counts = np.minimum((high - low) / _SPACING + 2, _MAX_SIDE_POINTS).astype(int)
        grid = np.meshgrid(*map(np.linspace, low, high, counts))
        return bool(self.are_under(np.reshape(grid, (2, -1)).T).any())
