import numpy as np
import pytest

from warband.spatial import Level


@pytest.fixture(scope="session")
def random_triangles():
    """Triangles of every size and slant, some of them slivers, scattered through 20 m."""
    random = np.random.default_rng(5)
    corners = random.uniform(-10, 10, (400, 1, 3)) + random.normal(size=(400, 3, 3)) * random.uniform(
        0.05, 2, (400, 1, 1)
    )
    corners[:40, 2] = corners[:40, 1] + random.normal(size=(40, 3)) * 0.002
    return Level.from_triangles(corners.reshape(-1, 3), np.arange(1200).reshape(-1, 3))
