"""Shapes for the tests of obstacles, worked out without the library."""

import itertools
import math

import numpy as np

import warband as wb


def box(low, high):
    """Its 12 triangles, facing out."""
    corners = np.array(list(itertools.product(*zip(low, high, strict=True))), float)
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return corners[[each for a, b, c, d in quads for each in ((a, b, c), (a, c, d))]]


def octahedron(centre, radius):
    faces = [np.diag(signs)[:: int(np.prod(signs))] for signs in itertools.product((1, -1), repeat=3)]
    return np.array(faces) * radius + np.array(centre, float)


def ramp(x, y, length=3.0, width=2.0, height=1.0):
    """An open sheet that rises along +X."""
    a, b, c, d = (x, y, 0), (x + length, y, height), (x + length, y + width, height), (x, y + width, 0)
    return np.array([(a, b, c), (a, c, d)], float)


def middle(triangles):
    return (triangles.min(axis=(0, 1)) + triangles.max(axis=(0, 1))) / 2


def posed(triangles, centre, yaw):
    cos, sin = math.cos(yaw), math.sin(yaw)
    return (triangles - middle(triangles)) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + centre


def level_of(*parts):
    corners = np.concatenate(parts).reshape(-1, 3)
    return wb.Level.from_triangles(corners, np.arange(len(corners)).reshape(-1, 3))
