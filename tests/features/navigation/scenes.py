"""Made-up levels for the tests of ways off the navmesh, and a character to send through them."""

import math

import numpy as np

import warband as wb
from warband.spatial import Volume

FLOOR = ((-30, -30, -1), (30, 30, 0))


class Scene:
    """A level of boxes that is turned about the vertical, with one character. Positions are those before the turn."""

    def __init__(self, boxes, angle=0.0, volumes=(), platforms=(), mounts=False, **soldier):
        c, s = math.cos(angle), math.sin(angle)
        self.turn = np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])
        upright = boxes if isinstance(boxes, wb.Level) else wb.Level.from_boxes(boxes)
        level = wb.Level.from_triangles(upright.vertices @ self.turn, upright.faces)
        self.sim = wb.Simulation(
            level.with_(volumes=volumes, platforms=platforms),
            features=["navigation", *["mounts"] * mounts],
            content=[{"kinds": {"soldier": soldier}}],
            threads=1,
        )

    def spawn(self, at, mode=None, mount=None):
        self.hero = self.sim.spawn("soldier", at=np.array(at) @ self.turn)
        if mode:
            self.hero.set_mode(mode)
        if mount:
            self.hero.grant_mount(mount)
            self.hero.select_mount(mount)
            self.hero.press("mount")
            self.sim.step(90)
            assert self.hero.mount.kind == mount
        self.sim.step(2)

    def send(self, goal, seconds, **options):
        """The outcome, which must have come with its one event. `track` has the positions on the way."""
        before = self.sim.event_counts()
        self.hero.go_to(np.array(goal) @ self.turn, **options)
        track = [self.hero.position]
        while self.hero.goal_status == "going" and len(track) < 5 * seconds:
            self.sim.step(12)
            track.append(self.hero.position)
        self.track = np.array(track) @ self.turn.T
        self.end = self.track[-1]
        status, after = self.hero.goal_status, self.sim.event_counts()
        for name in ("arrived", "unreachable"):
            assert after[name] - before[name] == (name == status)
        return status


def wall_with_hole(x, thickness, half, top, y, z, width, height):
    return [
        ((x, -half, 0), (x + thickness, y, top)),
        ((x, y + width, 0), (x + thickness, half, top)),
        ((x, y, 0), (x + thickness, y + width, z)),
        ((x, y, z + height), (x + thickness, y + width, top)),
    ]


def house(random, half, top, width, height):
    """A room from x = 0 to twice `half`, with one window in its west wall."""
    y, z = random.uniform(0.5 - half, half - 0.5 - width), random.uniform(1.2, top - height - 0.1)
    return [
        *wall_with_hole(0, random.uniform(0.02, 1), half, top, y, z, width, height),
        ((2 * half, -half, 0), (2 * half + 0.2, half, top)),
        ((0, -half - 0.2, 0), (2 * half, -half, top)),
        ((0, half, 0), (2 * half, half + 0.2, top)),
        ((0, -half, top), (2 * half, half, top + 0.2)),
    ]


def flooded_wall(random, x, width):
    """A pool from x to x + 12 that a wall divides, with a hole under the surface. Returns its boxes and its water."""
    y, z = random.uniform(-5, 5 - width), random.uniform(0.1, 1.5)
    wall = wall_with_hole(x + 4, random.uniform(0.2, 4), 9, 12, y, z, width, random.uniform(1.9, 2.6))
    boxes = [*wall, ((x, -9, -1), (x + 12, 9, 0)), ((x + 12, -9, -1), (x + 20, 9, 6))]
    return boxes, Volume("water", (x, -6, 0), (x + 12, 6, 5.9))
