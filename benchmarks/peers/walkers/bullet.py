"""One `BulletCharacterControllerNode` replays a tenth of the walks, against the level alone, as Jolt's does."""

import numpy as np
from panda3d import bullet
from panda3d.core import NodePath, Point3, Vec3

from benchmarks.scenes.walks import Floats, Walks

NAME = "Bullet"
PACKAGE = "panda3d"
LAPS = 3


def world_of(triangles: Floats) -> bullet.BulletWorld:
    world = bullet.BulletWorld()
    mesh = bullet.BulletTriangleMesh()
    level = bullet.BulletRigidBodyNode("level")
    for corners in triangles.tolist():
        mesh.add_triangle(*(Point3(*corner) for corner in corners))
    level.add_shape(bullet.BulletTriangleMeshShape(mesh, dynamic=False))
    world.attach(level)
    world.force_update_all_aabbs = False  # the level does not move
    return world


class Entry:
    def __init__(self, walks: Walks) -> None:
        self.count = walks.SAMPLE
        self.dt = 1 / walks.RATE
        self.centre = np.array([0, 0, walks.HEIGHT / 2])
        self.starts = [Point3(*start) for start in walks.starts[: self.count] + self.centre]
        self.velocities = [[Vec3(*each) for each in walk] for walk in walks.velocities()[: self.count].tolist()]

        capsule = bullet.BulletCapsuleShape(walks.RADIUS, walks.HEIGHT - 2 * walks.RADIUS, bullet.ZUp)
        self.character = bullet.BulletCharacterControllerNode(capsule, walks.STEP_HEIGHT, "walker")
        self.character.max_slope = walks.SLOPE_DEG
        self.node_path = NodePath(self.character)
        self.world = world_of(walks.level.triangles)
        self.world.attach(self.character)

    def reset(self) -> None:
        self.centres: list[Point3] = []

    def run(self) -> None:
        steer = self.character.set_linear_movement
        step = self.world.do_physics
        dt = self.dt
        for start, walk in zip(self.starts, self.velocities, strict=True):
            self.node_path.set_pos(start)
            for velocity in walk:
                steer(velocity, False)
                step(dt, 0)
            self.centres.append(self.node_path.get_pos())

    def ends(self) -> Floats:
        return np.array(self.centres) - self.centre
