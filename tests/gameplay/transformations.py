"""The transformations under which a scene must have the same outcome."""

import math

import numpy as np

import warband as wb
from tests.gameplay.scene import Needs, Scene, Stance
from warband.spatial import Platform


def about_z(angle):
    return np.array([[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0], [0, 0, 1]])


class Plain:
    """The scene as it is written. Each other transformation overrides a part of this."""

    tick_rate = 60
    lacks = Needs.NOTHING
    tolerance: float | None = 0.02  # metres from the plain run; None if only the outcome by the rules must hold
    offset = (0, 0, 0)
    yaw = 0.0
    water_depth = 0.0  # over the whole scene

    def applies_to(self, scene: Scene) -> bool:
        return not scene.needs & self.lacks

    def axes(self, seconds):
        """The scene's axes in the world, as columns."""
        return about_z(self.yaw_at(seconds))

    def yaw_at(self, seconds):
        return self.yaw

    def travel(self, seconds):
        return np.zeros(3)

    def as_platform(self, triangles, origin) -> Platform | None:
        return None

    def dress(self, actor, is_hero):
        """Set up an actor that has just been spawned."""

    def prepare(self, stage, hero):
        """A script that runs before the scene's own."""
        yield 0.2

    def between_steps(self, sim, load) -> wb.Simulation:
        return sim


class Moved(Plain):
    offset = (40_000.3, -70_000.7, 900.1)


class Turned(Plain):
    yaw = 2.2


class OnPlatform(Plain):
    lacks = Needs.FIXED_GROUND

    def __init__(self, velocity):
        self.velocity = np.array(velocity, float)

    def travel(self, seconds):
        return self.velocity * seconds

    def as_platform(self, triangles, origin):
        return Platform(triangles=triangles, path=[self.velocity * 60], speed=np.linalg.norm(self.velocity))


class OnTurntable(Plain):
    lacks = Needs.FIXED_GROUND | Needs.STRAIGHT_FLIGHT
    tolerance = 0.1
    spin = 0.6

    def yaw_at(self, seconds):
        return self.spin * seconds

    def as_platform(self, triangles, origin):
        # A platform turns about the middle of its bounds. Two specks, far out, put that on the scene's origin.
        speck = np.array([[60, 60, -9], [59, 60, -9], [60, 59, -9]])
        specks = origin + np.array([speck, speck * (-1, -1, 1)])
        return Platform(triangles=np.concatenate([triangles, specks]), spin=self.spin)


class UnderGravity(Plain):
    lacks = Needs.ORDINARY_GRAVITY

    def __init__(self, up):
        self.up = np.array(up) / np.linalg.norm(up)

    def axes(self, seconds):
        """The shortest turn from +Z, by Rodrigues' formula; upside down, half a turn about X."""
        if self.up[2] == -1:
            return np.diag([1.0, -1.0, -1.0])
        cross = np.cross(np.eye(3), np.cross((0, 0, 1), self.up))
        return np.eye(3) + cross + cross @ cross / (1 + self.up[2])

    def dress(self, actor, is_hero):
        actor.set_gravity(-self.up)


class AtTickRate(Plain):
    tolerance = 0.45  # a tick or two at a gallop

    def __init__(self, tick_rate):
        self.tick_rate = tick_rate


class AcrossSaves(Plain):
    def between_steps(self, sim, load):
        return load() if sim.tick in (18, 30, 72) else sim  # in the middle of lunges, flights and rides


class AcrossSavesOnPlatform(AcrossSaves, OnPlatform):
    pass


class InStance(Plain):
    tolerance = None
    stance = Stance.NONE

    def applies_to(self, scene):
        return self.stance in scene.stances


class Crouched(InStance):
    stance = Stance.CROUCHED

    def dress(self, actor, is_hero):
        if is_hero:
            actor.hold("crouch")


class AgainstCrouchers(InStance):
    stance = Stance.AGAINST_CROUCHERS

    def dress(self, actor, is_hero):
        if not is_hero:
            actor.hold("crouch")


class Swimming(InStance):
    stance = Stance.SWIMMING
    water_depth = 1.7

    def prepare(self, stage, hero):
        yield 0.5
        assert hero.mode == "swimming"


class Mounted(InStance):
    stance = Stance.MOUNTED

    def prepare(self, stage, hero):
        yield 0.2
        yield from stage.ride(hero, "destrier")


class MountedOnPlatform(Mounted, OnPlatform):
    def applies_to(self, scene):
        return Mounted.applies_to(self, scene) and OnPlatform.applies_to(self, scene)


TRANSFORMATIONS = {
    "plain": Plain(),
    "moved": Moved(),
    "turned": Turned(),
    "on a ferry": OnPlatform((-9, 12, 0)),
    "on a rising lift": OnPlatform((0, 0, 8)),
    "on a sinking lift": OnPlatform((2, 0, -6)),
    "on a turntable": OnTurntable(),
    "on a ceiling": UnderGravity((0, 0, -1)),
    "on a wall": UnderGravity((-1, 0, 0)),
    "on an overhang": UnderGravity((1, 2, -1)),
    "at 30 Hz": AtTickRate(30),
    "at 240 Hz": AtTickRate(240),
    "across saves": AcrossSaves(),
    "across saves on a ferry": AcrossSavesOnPlatform((5, 3, 0)),
    "crouched": Crouched(),
    "against crouchers": AgainstCrouchers(),
    "swimming": Swimming(),
    "mounted": Mounted(),
    "mounted on a ferry": MountedOnPlatform((-9, 12, 0)),
}
