"""Memory does not grow with the length of play."""

import gc
import tracemalloc
import weakref
from collections import deque
from dataclasses import dataclass

import esper
import numpy as np
import pytest

from warband.adapters import Mirror
from warband.adapters.esper import SimulationProcessor
from warband.adapters.learning import Environment, VectorEnvironment
from warband.components.body import Transform
from warband.ecs import Schedule, World

SCENE = 'features = ["navigation"]\nticks = 100000\nlevel.boxes = [[[-50, -50, -1], [50, 50, 0]]]\ngroups = [{}]'


@dataclass
class Sprite:
    x: float = 0.0
    y: float = 0.0


def bytes_kept_per_call(step, calls):
    """The growth in memory for each call: the minimum of three rounds, as a buffer may grow once in any of them."""
    step()
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(4):
            for _ in range(calls):
                step()
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    return np.diff(sizes).min() / calls


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "scene.toml").write_text(SCENE)
    return tmp_path / "scene.toml"


def test_mirrored_entities_that_come_and_go(sim):
    processor = SimulationProcessor(sim, mirrors=[Mirror(Sprite, "x y", Transform, "position", direction="both")])
    esper.add_processor(processor)
    entities = deque()

    def frame():
        character = sim.spawn("soldier", at=(0, 0, 0))
        character.steer(forward=1)
        entities.append(esper.create_entity(character, Sprite(sim.tick % 20)))
        if len(entities) > 5:
            esper.delete_entity(entities.popleft())
        esper.process(1 / 60)
        processor.stepper.poses()

    assert bytes_kept_per_call(frame, 100) < 100
    assert len(sim.crowd()) == 5


@pytest.mark.parametrize("is_removed", [False, True])
def test_adopted_entities_that_come_and_go(is_removed):
    world = World()
    mirror = Mirror(Sprite, "x y", Transform, "position", direction="both")
    processor = SimulationProcessor(world, Schedule(), mirrors=[mirror], adopt=[Transform()])
    if not is_removed:
        esper.add_processor(processor)
    entities = deque()

    def frame():
        entities.extend(esper.create_entity(Sprite()) for _ in range(10))
        while len(entities) > 20:
            esper.delete_entity(entities.popleft())
        esper.process(1 / 60)

    assert bytes_kept_per_call(frame, 50) < 100
    assert len(world) == (0 if is_removed else 20)


def test_a_deleted_esper_world_is_forgotten_with_its_characters(sim):
    processor = SimulationProcessor(sim, mirrors=[Mirror(Sprite, "x y", Transform, "position")])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    sprites = []
    for level in range(4):
        esper.switch_world(f"level {level}")
        if level:
            esper.delete_world(f"level {level - 1}")
        esper.add_processor(processor)
        esper.create_entity(hero)
        enemy = sim.spawn("soldier", at=(5, 0, 0))
        sprites.append(weakref.ref(esper.component_for_entity(esper.create_entity(enemy, Sprite()), Sprite)))
        esper.process(1 / 60)
    gc.collect()
    assert set(sim.crowd().id.tolist()) == {hero.id, enemy.id}
    assert [sprite() is not None for sprite in sprites] == [False, False, False, True]


def test_a_long_episode(scene):
    env = Environment(scene, agents=4)
    actions = np.tile([1, 0, 0.5, 1], (4, 1))
    assert bytes_kept_per_call(lambda: env.step(actions), 100) < 100


def test_many_episodes(scene):
    env = Environment(scene, agents=4)
    assert bytes_kept_per_call(lambda: (env.reset(), env.step(np.ones((4, 4)))), 50) < 100


def test_many_episodes_of_many_worlds(scene):
    envs = VectorEnvironment(scene, worlds=8, agents=4, ticks=12)
    assert bytes_kept_per_call(lambda: envs.step(np.ones((8, 4, 4))), 99) < 100


def test_an_environments_worlds_are_freed_at_once(scene):
    """With no help from the cycle collector, which does not know how large their arrays are."""
    gc.disable()
    try:
        env = Environment(scene, agents=4)
        envs = VectorEnvironment(scene, worlds=4, agents=4, threads=2)
        held = [weakref.ref(each) for each in (env.sim.world, envs, envs._batch)]
        del env, envs
        assert [each() for each in held] == [None] * 3
    finally:
        gc.enable()
