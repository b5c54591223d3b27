"""Platforms seen from above."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from warband.spatial.platforms import PlatformTable


def platform_triangles(platforms: PlatformTable, seconds: float) -> Iterator[NDArray[np.float64]]:
    """For each platform, the (n, 3, 2) corners of its triangles at that time."""
    for number, row in enumerate(platforms.rows):
        pose = platforms.pose(number, seconds)
        triangles = np.asarray(platforms.triangles[row.first_triangle : row.end_triangle])
        corners = np.stack([triangles[corner][:, :2] for corner in "abc"], axis=1)
        yield corners @ [[pose.cos, pose.sin], [-pose.sin, pose.cos]] + (pose.centre.x, pose.centre.y)
