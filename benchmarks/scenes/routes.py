"""The errands, building and horde workloads: crowds that follow routes across a map."""

import numpy as np

import warband as wb
from benchmarks.scenes.maps import Floats, path_lengths, random_pairs
from benchmarks.scenes.walks import Walks
from benchmarks.settings import size
from warband.components.body import Blocking, Body

AGENTS = size(10_000, quick=200)
RATE = 60
SPEED = 3.0
ORDER_INTERVAL = 15  # ticks
RUNNER_CANDIDATES = 20
STANDING_OBSTACLES = size(1000, quick=20)
OBSTACLE_LOW, OBSTACLE_HIGH = (-0.5, -0.5, 0.0), (0.5, 0.5, 2.0)
MAX_TICKS = 600


class Scene:
    """A scattered crowd with no orders yet. Its navmesh is baked, and its first tick is over."""

    def __init__(self, level: wb.Level) -> None:
        self.sim = wb.Simulation(level, tick_rate=RATE, features=["navigation"])
        self.crowd = self.sim.spawn_many("soldier", at=level.sample(AGENTS, spacing=2 * Walks.RADIUS))
        self.crowd[0].go_to(self.crowd[0].position)  # the first order bakes
        self.sim.step()

    def give_orders(self, tick: int) -> None:
        raise NotImplementedError

    def goals(self) -> Floats:
        """Where each member of the crowd should now be heading."""
        raise NotImplementedError

    def step(self, tick: int) -> None:
        self.give_orders(tick)
        self.sim.step()


class Errands(Scene):
    """Each is sent at once to its own random place."""

    def __init__(self, level: wb.Level) -> None:
        super().__init__(level)
        self.places = level.sample(AGENTS, seed=1)

    def give_orders(self, tick: int) -> None:
        if tick == 0:
            self.crowd.go_to(self.places, speed=SPEED)

    def goals(self) -> Floats:
        return self.places


class Builder:
    """Sets up the standing obstacles at random places. Then it places one more and removes a random one, by turns."""

    def __init__(self, sim: wb.Simulation, level: wb.Level, changes: int) -> None:
        self.sim = sim
        self.places = list(level.sample(STANDING_OBSTACLES + changes // 2 + 1, seed=3))
        self.random = np.random.default_rng(0)
        self.standing = [self._place() for _ in range(STANDING_OBSTACLES)]

    def change(self) -> None:
        if len(self.standing) > STANDING_OBSTACLES:
            self.standing.pop(self.random.integers(len(self.standing))).remove()
        else:
            self.standing.append(self._place())

    def _place(self) -> wb.ObstacleHandle:
        place = self.places.pop()
        return self.sim.add_obstacle(place + OBSTACLE_LOW, place + OBSTACLE_HIGH)


class Building(Errands):
    """Errands, with one change of the obstacles on each tick."""

    def __init__(self, level: wb.Level) -> None:
        super().__init__(level)
        self.builder = Builder(self.sim, level, MAX_TICKS)
        self.crowd[0].go_to(self.places[0])  # the first order among obstacles edits the navmesh for them all
        self.sim.step(3)

    def give_orders(self, tick: int) -> None:
        super().give_orders(tick)
        self.builder.change()


class Horde(Scene):
    """All follow one runner, who takes the longest of some random paths at top speed."""

    def __init__(self, level: wb.Level) -> None:
        super().__init__(level)
        starts, goals = random_pairs(level, RUNNER_CANDIDATES)
        longest = np.nanargmax(path_lengths(level.paths(starts, goals)))
        self.runner = self.sim.spawn("soldier", at=starts[longest])
        self.sim.world.write([self.runner.id], Body, blocking=Blocking.NOBODY)  # or the horde would hem it in
        self.runner.go_to(goals[longest])
        self.sim.step()

    def goals(self) -> Floats:
        return np.tile(self.runner.position, (AGENTS, 1))


class HordeByGoTo(Horde):
    def give_orders(self, tick: int) -> None:
        if tick % ORDER_INTERVAL == 0:
            self.crowd.go_to(self.runner.position, speed=SPEED)


class HordeByChase(Horde):
    def give_orders(self, tick: int) -> None:
        if tick == 0:
            self.crowd.chase(self.runner, speed=SPEED)
