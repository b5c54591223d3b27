"""One `BulletCharacterControllerNode` replays a tenth of the walks, against the level alone, as Jolt's does."""

import numpy as np
from panda3d import bullet
from panda3d.core import NodePath, Point3, Vec3

from benchmarks.scenes.walks import Floats, Walks

NAME = "Bullet"
PACKAGE = "panda3d"
LAPS = 3


def world_of(triangles: Floats) -> bullet.BulletWorld:
    world, mesh, level = bullet.BulletWorld(), bullet.BulletTriangleMesh(), bullet.BulletRigidBodyNode("level")
    for corners in triangles.tolist():
        mesh.add_triangle(*(Point3(*corner) for corner in corners))
    level.add_shape(bullet.BulletTriangleMeshShape(mesh, dynamic=False))
    world.attach(level)
    world.force_update_all_aabbs = False  # the level does not move
    return world


class Entry:
    def __init__(self, walks: Walks) -> None:
        self.count, self.dt, self.centre = walks.SAMPLE, 1 / walks.RATE, np.array([0, 0, walks.HEIGHT / 2])
        self.starts = [Point3(*start) for start in walks.starts[: self.count] + self.centre]
        self.velocities = [[Vec3(*each) for each in walk] for walk in walks.velocities()[: self.count].tolist()]

        capsule = bullet.BulletCapsuleShape(walks.RADIUS, walks.HEIGHT - 2 * walks.RADIUS, bullet.ZUp)
        self.character = bullet.BulletCharacterControllerNode(capsule, walks.STEP_HEIGHT, "walker")
        self.character.max_slope = walks.SLOPE_DEG
        self.place, self.world = NodePath(self.character), world_of(walks.level.triangles)
        self.world.attach(self.character)

    def reset(self) -> None:
        self.centres: list[Point3] = []

    def run(self) -> None:
        steer, step, dt = self.character.set_linear_movement, self.world.do_physics, self.dt
        for start, walk in zip(self.starts, self.velocities, strict=True):
            self.place.set_pos(start)
            for velocity in walk:
                steer(velocity, False)
                step(dt, 0)
            self.centres.append(self.place.get_pos())

    def ends(self) -> Floats:
        return np.array(self.centres) - self.centre
