"""What the tests of every format ask of a level."""

import contextlib
import copy
import tracemalloc

import numpy as np

from warband.errors import LevelError, LimitError

ODD_VALUES = (None, True, -1, 0, 3, 2**31, 1e300, 0.5, "", "x", "\0", [], [[]], [0], {}, {"a": {}})


def cell_heights(level, columns, rows):
    """The height at the middle of each cell, laid out as in a map's file."""
    x, y = np.meshgrid(np.arange(columns) + 0.5, rows - np.arange(rows) - 0.5)
    origins = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, 50)])
    return (50 - level.raycast(origins, (0, 0, -1))).reshape(x.shape).round(6).tolist()


def assert_same_triangles(level, expected):
    """In any order and from any corner, but facing the same way. Repeats and those with no area do not count."""

    def described(triangles):
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        return np.hstack([triangles.mean(axis=1), triangles.min(axis=1), normals])[np.abs(normals).max(axis=1) > 1e-9]

    ours, theirs = described(level.triangles), described(np.array(expected, float))
    apart = np.abs(ours[:, None] - theirs).max(axis=2) / (1 + np.abs(theirs).max(axis=1))
    assert apart.min(axis=0).max() < 1e-5
    assert apart.min(axis=1).max() < 1e-5


@contextlib.contextmanager
def within_memory(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


def with_one_odd_value(tree, random):
    """A copy of some JSON, in which one value is replaced or removed."""
    tree = copy.deepcopy(tree)
    places = []
    stack = [tree]
    while stack:
        node = stack.pop()
        for key in node if isinstance(node, dict) else range(min(len(node), 4)):
            places.append((node, key))
            stack += [node[key]] if isinstance(node[key], dict | list) else []
    node, key = places[random.integers(len(places))]
    node[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
    if random.random() < 0.2:
        del node[key]
    return tree


def damaged(data, random):
    """Cut short, or with one byte changed or removed."""
    at = random.integers(len(data))
    return [data[:at], data[:at] + random.bytes(1) + data[at + 1 :], data[:at] + data[at + 1 :]][random.integers(3)]


def is_refused(load, name, contents):
    """Any other error than a level's own is let through, to fail the test."""
    try:
        load(name, contents)
    except (LevelError, LimitError):
        return True
    return False
