"""Playing scenes. All play at once, far apart in one simulation, so a transformation costs one build and one run."""

import itertools
import math
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import warband as wb
from tests.gameplay.scene import Scene
from tests.gameplay.transformations import Plain
from warband.ecs import Mut, f32
from warband.spatial import Volume
from warband.systems.movement import Mover, custom_mode, move_freely
from warband.systems.movement import Scene as MovementScene

SPACING = 300.0  # metres between scenes: further than a rifle carries
STEP_SECONDS = 0.1  # scripts wait in multiples of this
LOGGED = {"ability_started": "who", "landed": "who", "hit": "attacker", "mode_changed": "who", "summoned": "summoner"}
DRIFT = 7  # the number of a custom mode
EXACT_GUN = {"firearm": {"spread_deg": 0, "aimed_spread_deg": 0}}
CONTENT = {
    "equipment": {"pistol": EXACT_GUN, "rifle": EXACT_GUN},
    "ammunition": {"ball": {"ricochet_chance": 1.0}, "piercing": {"ricochet_chance": 0.0}},
}


@custom_mode(DRIFT)
def drift(mover: Mut[Mover], scene: MovementScene, dt: f32) -> None:
    mover.velocity = mover.stick * 2 + mover.up
    move_freely(mover, scene, dt)


DRIFTING = wb.Feature("drifting", systems={"movement": [drift]})


class Actor:
    """A `Character` that outlives a save, with its place in the scene's axes."""

    def __init__(self, stage, entity):
        self.stage, self.id = stage, entity

    def __getattr__(self, name):
        return getattr(self.stage.sim.character(self.id), name)

    @property
    def place(self):
        return self.stage.from_world(self.position)

    @property
    def facing(self):
        angle = self.yaw - self.stage.yaw(0)
        return np.array([math.cos(angle), math.sin(angle)])

    @property
    def health(self):
        return self.attribute("health")

    def events(self, name):
        return [event for event in self.stage.run.log[name] if event[LOGGED[name]] == self.id]


class Stage:
    """One scene's part of the world."""

    def __init__(self, run, scene, origin):
        self.run, self.scene, self.origin = run, scene, origin
        self.actors = []

    @property
    def sim(self):
        return self.run.sim

    def vector(self, vector):
        return np.asarray(vector, float) @ self.run.transformation.axes(self.run.seconds).T

    def to_world(self, place):
        return self.origin + self.run.transformation.travel(self.run.seconds) + self.vector(place)

    def from_world(self, position):
        return (position - self.to_world((0, 0, 0))) @ self.run.transformation.axes(self.run.seconds)

    def yaw(self, yaw):
        return yaw + self.run.transformation.yaw_at(self.run.seconds)

    def actor(self, character):
        """Take a character into the cast, whose last places are part of what the scene saw."""
        self.actors.append(Actor(self, character.id))
        return self.actors[-1]

    def spawn(self, kind, at, *, yaw=0.0, team=1):
        actor = self.actor(self.sim.spawn(kind, at=self.to_world(at), yaw=self.yaw(yaw), team=team))
        self.run.transformation.dress(actor, is_hero=len(self.actors) == 1)
        return actor

    def add_obstacle(self, box, health):
        return self.sim.add_obstacle(triangles=self.to_world(wb.Level.from_boxes([box]).triangles), health=health).id

    def place_of(self, entity, component):
        return self.from_world(np.array(self.sim.world.get(entity, component).position))

    def ride(self, rider, kind):
        rider.grant_mount(kind)
        rider.select_mount(kind)
        rider.press("mount")
        yield 0.7
        assert rider.session.state == "mounted", rider.session
        return Actor(self, rider.mount.id)

    def play(self):
        hero = self.spawn("soldier", (0, 0, 0), team=0)
        yield from self.run.transformation.prepare(self, hero)
        seen = yield from self.scene.script(self, hero)
        return {f"place of actor {number}": each.place for number, each in enumerate(self.actors) if each.exists} | seen


class Run:
    """Every scene that a transformation applies to, played to its end. `seen` has each one's result, or its error."""

    def __init__(self, scenes: list[Scene], transformation: Plain):
        self.transformation = transformation
        self.seconds = 0.0
        self.log = defaultdict(list)
        self.seen = {}
        stages = [
            Stage(self, scene, np.add(transformation.offset, (number % 8 * SPACING, number // 8 * SPACING, 0)))
            for number, scene in enumerate(scenes)
            if transformation.applies_to(scene)
        ]
        features = [*wb.FEATURES, DRIFTING]
        level = self._build_level(stages)
        self.sim = wb.Simulation(level, tick_rate=transformation.tick_rate, content=[CONTENT], features=features)
        self._play(stages)
        self.sim.validate()

    def _build_level(self, stages):
        fixed = [wb.Level.from_boxes([((-1, -1, -500), (1, 1, -499))]).triangles + self.transformation.offset]
        platforms, volumes = [], []
        for stage in stages:
            triangles = stage.to_world(stage.scene.triangles)
            platform = self.transformation.as_platform(triangles, stage.origin)
            if platform is None:
                fixed.append(triangles)
            else:
                platforms.append(platform)
            depth = self.transformation.water_depth
            if water := ((-16, -16, 0), (40, 16, depth)) if depth else stage.scene.water:
                corners = stage.to_world(list(itertools.product(*zip(*water, strict=True))))
                volumes.append(Volume("water", corners.min(axis=0), corners.max(axis=0)))
        corners = np.concatenate(fixed).reshape(-1, 3)
        level = wb.Level.from_triangles(corners, np.arange(len(corners)).reshape(-1, 3))
        return level.with_(platforms=platforms, volumes=volumes)

    def _play(self, stages):
        scripts = {stage.scene.name: stage.play() for stage in stages}
        wakes_at = dict.fromkeys(scripts, 0)
        for step in itertools.count():
            for name in [name for name in scripts if wakes_at[name] == step]:
                try:
                    wakes_at[name] += round(next(scripts[name]) / STEP_SECONDS)
                except StopIteration as stop:
                    self.seen[name] = stop.value
                except Exception as error:  # it fails that scene's test alone
                    self.seen[name] = error
            if len(self.seen) == len(scripts):
                return
            self.sim.step(round(STEP_SECONDS * self.sim.tick_rate))
            self.seconds = self.sim.tick / self.sim.tick_rate
            for name in LOGGED:
                self.log[name] += list(self.sim.events(name))
            self.sim = self.transformation.between_steps(self.sim, self._save_and_load)

    def _save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.sim.save(Path(folder) / "scenes.wb")
            return wb.Simulation.load(Path(folder) / "scenes.wb", features=[DRIFTING])
