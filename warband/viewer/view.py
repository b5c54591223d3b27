"""What a user's drawing is given: the window's camera, and the poses and events of the frame."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.adapters import Poses
from warband.arguments import Floats, as_coordinates
from warband.errors import UsageError
from warband.simulation.characters import Character, Crowd
from warband.simulation.members.results import Records
from warband.viewer.camera import Camera
from warband.viewer.scene import ViewerScene


class View:
    """One frame of the window, for the `draw` of `play`."""

    def __init__(self, scene: ViewerScene, camera: Camera, has_advanced: bool) -> None:
        self._driver = scene.driver
        self._camera = camera
        self._has_advanced = has_advanced

    @property
    def scale(self) -> float:
        """The pixels in a metre."""
        return self._camera.scale

    def to_screen(self, points: ArrayLike) -> NDArray[np.float64]:
        """The pixel of an (x, y) or an (x, y, z), or the (n, 2) pixels of many."""
        return self._camera.to_screen(_as_pairs(points, "points"))

    def to_world(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """The (x, y) under a pixel, or the (n, 2) of many."""
        offsets = _as_pairs(pixels, "pixels") / (self.scale, -self.scale)
        return np.asarray(offsets + self._camera.to_world((0, 0)))

    def poses(self, ids: Crowd | Character | ArrayLike | None = None) -> Poses:
        """Where these bodies, or all, are drawn. That is up to a tick behind their `position`."""
        return self._driver.poses(ids.id if isinstance(ids, Crowd | Character) else ids)

    def events(self, name: str) -> Records:
        """The events since the frame before. Each is given on one frame only."""
        events = self._driver.events(name)
        return events if self._has_advanced else events[:0].view(np.recarray)


def _as_pairs(value: ArrayLike, name: str) -> Floats:
    array = as_coordinates(value, name)
    if array.shape == (0,):
        return np.empty((0, 2))
    if array.shape[-1:] not in ((2,), (3,)):
        raise UsageError(f"{name} has the shape {array.shape}. Give one (x, y), or an (n, 2) array of them.")
    return array[..., :2]
