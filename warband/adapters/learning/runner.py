"""A runner is a simulation with the schedules that make it an environment. This file lists their systems in order."""

import numpy as np

from warband.adapters.learning import controls, episodes, global_state, neighbours, observations, rewards
from warband.adapters.learning.arrays import Arrays
from warband.adapters.learning.own_observations import column_names, copying_system
from warband.adapters.learning.task import Task
from warband.ecs import Schedule, System, internals
from warband.ecs.batch.host import HostSetup
from warband.ecs.storage.directory import INDEX_MASK
from warband.simulation.hosting import host_setup
from warband.simulation.scenarios.stop_check import compile_stop_rules
from warband.simulation.scheduling import schedule_apart
from warband.simulation.simulation import Simulation
from warband.spatial.arrays import as_span
from warband.systems.movement.neighbour_grid_build import GRID_BUILD_BEFORE_INPUT
from warband.systems.navigation.navmesh_edits import restore_navmeshes
from warband.systems.obstacles.placement import restore_obstacles, show_obstacles

BEGIN, ACT, SIMULATE, JUDGE, WRITE_STATE = range(5)  # the order of a host's schedules


class Runner:
    """A step is `act`, the simulation's own ticks, and `judge`. A reset is `begin` and `judge`."""

    def __init__(self, task: Task, sim: Simulation, arrays: Arrays, threads: int = 1) -> None:
        self.sim = sim
        self._dt = task.options.ticks_per_step / sim.tick_rate
        self._seed_fields = internals.find_integer_fields(sim.world, "seed")
        for resource in (arrays.spans(), task.start_places, *self._tables(task)):
            sim.world.set_resource(resource)
        self.begin = Schedule(*_begin_systems(task, sim))
        self.act = Schedule(controls.take_actions, rewards.note_step_start, threads=threads)
        self.judge = schedule_apart(task.options.systems, sim._features, *_judging_systems(task), threads=threads)
        self.write_state = Schedule(global_state.write_state)
        for schedule in (self.begin, self.act, self.judge, self.write_state):
            schedule.prepare(sim.world)

    def run(self, schedule: Schedule) -> None:
        schedule.run(self.sim.world, self._dt)

    def as_host(self) -> HostSetup:
        before = dict.fromkeys([self.begin, self.act], self._dt)
        after = dict.fromkeys([self.judge, self.write_state], self._dt)
        return host_setup(self.sim, before, after, self._seed_fields)

    def _tables(self, task: Task) -> list[object]:
        sim = self.sim
        settings = task.scenario.settings
        slots = task.learners & INDEX_MASK
        rows = np.full(slots.max() + 1, episodes.NO_ROW, np.int32)
        rows[slots] = np.arange(len(slots))
        seeds = np.array(list(self._seed_fields.values()), np.int64)
        return [
            controls.Buttons(as_span(task.button_codes)),
            episodes.EpisodeTable(settings.ticks, as_span(task.learners), as_span(rows), as_span(seeds)),
            compile_stop_rules(settings, sim),
            task.options.sight.table(len(task.learners)),
            global_state.state_table(task.characters, sim.character(task.learners[0]).team, sim.level),
        ]


def _begin_systems(task: Task, sim: Simulation) -> list[System]:
    """Users' systems may read scratch, which no tick has yet filled for this episode."""
    navigation = [restore_obstacles, restore_navmeshes] if "navigation" in sim.features else []
    scratch = [*navigation, *GRID_BUILD_BEFORE_INPUT] if task.options.systems else []
    return [episodes.begin_episode, controls.face_as_spawned, *scratch]


def _judging_systems(task: Task) -> tuple[list[System], list[System]]:
    """Those that run before users' own, and those that run after."""
    options = task.options
    first = [rewards.clear_results, show_obstacles, observations.observe_self]
    first += [observations.observe_rays] if options.sight.rays else []
    if options.sight.neighbours:
        are_few = task.scenario.settings.agents <= neighbours.FEW_BODIES
        first += [neighbours.observe_among_few if are_few else neighbours.observe_among_many]
    first += [rewards.reward_events] if options.has_built_in_reward else []
    first += [rewards.offer_rewards] if options.systems else []
    last = [rewards.collect_rewards] if options.systems else []
    last += [copying_system(cls, task.observation_names.index(next(column_names(cls)))) for cls in options.observed]
    return first, [*last, episodes.end_step]
