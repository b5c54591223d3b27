"""The simulation: what a game creates, spawns into and steps."""

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from warband import arguments
from warband.arguments import Floats
from warband.components.body import Body, Transform
from warband.components.life import SpawnCharacter
from warband.content import Content, Names, action_names
from warband.content.loading.layers import Source
from warband.ecs import System, World, internals
from warband.ecs.schedule import MAX_THREADS
from warband.errors import EntityError, UsageError
from warband.kernel.interrupts import safe_point, uninterruptible, with_safe_points
from warband.simulation import batch_arguments
from warband.simulation.characters import Character, Crowd
from warband.simulation.context import Context
from warband.simulation.events import discard_unreported_events, read_events, reports_of
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import (
    as_source_list,
    as_stage,
    load_feature_content,
    schema_of,
    select_features,
)
from warband.simulation.features.crafting import spawn_station
from warband.simulation.features.inventory import spawn_loot, spawn_prop
from warband.simulation.features.mobility import spawn_pickup
from warband.simulation.features.movement.places import find_spawn_places
from warband.simulation.features.navigation.navigator import provide_navmeshes
from warband.simulation.features.navigation.paths import path_for_kind
from warband.simulation.features.obstacles.members import ObstacleMembers
from warband.simulation.features.script import scripted_members
from warband.simulation.groups import recorded_members
from warband.simulation.hot_reload import check_reloadable
from warband.simulation.members.results import Records
from warband.simulation.requests import Requests
from warband.simulation.row_order import MIN_ENTITIES_TO_SORT, SORT_INTERVAL_TICKS, spatial_sort_keys
from warband.simulation.scheduling import add_to_schedule, build_schedule, schedule_alone
from warband.simulation.snapshots import SimulationSetup, SimulationSnapshot
from warband.simulation.spawning import spawn_batch, spawn_requested
from warband.spatial import Level
from warband.systems.navigation.navigator import NavMeshWanted

if TYPE_CHECKING:
    from warband.simulation.saves.recording import Recorder


MAX_SEED = 2**63 - 1
MAX_STEP_TICKS = 2**31 - 1
TICK_RATE_RANGE = (10, 1000)


class Simulation(ObstacleMembers):
    """Characters on a level, stepped at a fixed rate. Everything is compiled, or loaded from the cache, at once.

    `content` is merged over the built-in content. `features` names those that are on, from `FEATURES` and your own;
    by default it is all of `FEATURES`.
    """

    @with_safe_points
    def __init__(
        self,
        level: Level,
        *,
        seed: int = 1,
        tick_rate: int = 60,
        threads: int = 1,
        content: Iterable[Source] = (),
        features: Iterable[str | Feature] | None = None,
    ) -> None:
        if not isinstance(level, Level):
            raise UsageError(f"`level` is {level!r}. Give a Level, such as `Level.load(path)`.")
        self._assemble(level, seed, tick_rate, threads, as_source_list(content), select_features(features))
        self._start_features(self._features)
        self._prepare_schedule()

    def _assemble(
        self,
        level: Level,
        seed: int,
        tick_rate: int,
        threads: int,
        sources: list[Source],
        features: tuple[Feature, ...],
    ) -> None:
        seed = arguments.as_integer(seed, "seed", 0, MAX_SEED)
        tick_rate = arguments.as_integer(tick_rate, "tick_rate", *TICK_RATE_RANGE)
        threads = arguments.as_integer(threads, "threads", 1, MAX_THREADS)
        self._features = features
        self._sources = sources
        self._reports = reports_of(features)
        self._event_names = Names("event", self._reports)
        self._schedule = build_schedule(features, threads)
        self._world = world = World()
        setup = SimulationSetup(level, features, seed, tick_rate)
        internals.attach_simulation(world, self._schedule, setup, self._load_content(sources))
        self._dt = 1 / tick_rate
        self._recorder: Recorder | None = None
        self._context = context = Context(
            world,
            level,
            seed,
            tick_rate,
            features=tuple(feature.name for feature in features),
            despawn_hooks=[feature.despawning for feature in reversed(features)],
            component_hooks=[feature.components for feature in features],
        )
        self._requests = Requests(
            context, {SpawnCharacter: partial(spawn_requested, features), NavMeshWanted: provide_navmeshes}
        )
        for feature in features:
            for table in feature.tables(context):
                context.set_table(table)
            for resource in feature.resources(context):
                world.set_resource(resource)
            for prepare in feature.prepare:
                prepare()
            safe_point()

    def _start_features(self, features: Iterable[Feature], is_loaded: bool = False) -> None:
        """Calls the `started` hooks. A save leaves out the spans that are unchanged since then."""
        loaded = internals.resource_classes(self._world) if is_loaded else set()
        for feature in features:
            feature.started(self._context)
        internals.mark_baselines(self._world, internals.resource_classes(self._world) - loaded)

    def _prepare_schedule(self) -> None:
        self._schedule.prepare(self._world)
        self._requests.find_senders(self._schedule)
        discard_unreported_events(self._world, self._reports.values())

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        features: Iterable[str | Feature] = (),
        content: Iterable[Source] = (),
        systems: Mapping[str, Iterable[System]] | None = None,
        renamed: Mapping[str, str | None] | None = None,
        threads: int = 1,
    ) -> "Simulation":
        """Open a save. A file holds no code, so pass any `features` of your own, and added `systems` by stage.

        Features that it lacks are turned on, and `content` overrides its own. `renamed` gives the present name of
        a class, field, enum member or system in the file, or None to drop it: `{"Purse.coins": "gold"}`.
        """
        from warband.simulation.saves import loading

        return loading.load(path, loading.checked_options(features, systems, threads, renamed, content))

    @classmethod
    def replay(
        cls,
        path: str | PathLike[str],
        *,
        features: Iterable[Feature] = (),
        systems: Mapping[str, Iterable[System]] | None = None,
        renamed: Mapping[str, str | None] | None = None,
        threads: int = 1,
        verify: bool = True,
    ) -> "Simulation":
        """Run a recording to its end. Raises `ReplayError` at the first checksum that differs, if it is to `verify`."""
        from warband.simulation.saves import loading, replaying

        return replaying.replay(path, loading.checked_options(features, systems, threads, renamed), verify=verify)

    @property
    def world(self) -> World:
        return self._world

    @property
    def level(self) -> Level:
        return self._context.level

    @property
    def content(self) -> Content:
        return self._context.content

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features that are on."""
        return self._context.features

    @property
    def tick_rate(self) -> int:
        return self._context.tick_rate

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self._world.tick

    def spawn(
        self, kind: str, at: ArrayLike, *, yaw: float = 0.0, team: int = 0, brain: str | None = None
    ) -> Character:
        """A new character, with the lowest point of its capsule `at` a place. An (x, y) is the lowest floor there."""
        places = np.atleast_2d(batch_arguments.as_places(at, "at", 1))
        return self.spawn_many(kind, places, yaw=yaw, team=team, brain=brain)[0]

    @uninterruptible
    def spawn_many(
        self, kind: str, at: ArrayLike, *, yaw: ArrayLike = 0.0, team: ArrayLike = 0, brain: str | None = None
    ) -> Crowd:
        """A new character at each of the (n, 3) or (n, 2) places. `yaw` and `team` are one for all, or one each."""
        context = self._context
        if brain is not None:
            context.require("brains", f"brain={brain!r}")
        positions = find_spawn_places(context, kind, at)
        count = len(positions)
        yaws = batch_arguments.as_numbers(yaw, "yaw", count)
        teams = batch_arguments.as_integers(team, "team", count)
        ids = spawn_batch(context, self._features, kind, positions, yaws, teams, brain)
        return Crowd(context, ids)

    @uninterruptible
    def spawn_pickup(self, equipment: str, at: ArrayLike, *, reach: float = 1.5, on_touch: bool = False) -> int:
        """Spawn equipment, for the nearest character in reach that presses `interact`. Gives its entity."""
        return spawn_pickup(self._context, equipment, at, reach, on_touch)

    @uninterruptible
    def spawn_loot(self, item: str, at: ArrayLike, *, count: int = 1) -> int:
        """Spawn items, for a character in reach that presses `interact`. Gives their entity."""
        return spawn_loot(self._context, item, at, count)

    @uninterruptible
    def spawn_prop(self, prop: str, at: ArrayLike) -> int:
        """Spawn a prop, to be thrown. Gives its entity."""
        return spawn_prop(self._context, prop, at)

    @uninterruptible
    def spawn_station(self, station: str, at: ArrayLike) -> int:
        """Spawn a crafting station. Gives its entity."""
        return spawn_station(self._context, station, at)

    @with_safe_points
    def path(self, start: ArrayLike, goal: ArrayLike, kind: str = "soldier", *, jumps: bool = False) -> Floats | None:
        """As `Level.path`, for a body of this kind and among the obstacles. With `jumps`, it may jump and drop too."""
        return path_for_kind(self._context, start, goal, kind, jumps)

    def character(self, entity: int) -> Character:
        """The character that has this id, from an event or a query."""
        return self.crowd([entity])[0]

    def crowd(self, entities: ArrayLike | None = None) -> Crowd:
        """The characters that have these ids. By default it is all of them, mounts included, in order of id."""
        if entities is None:
            tables = [ids for ids, _ in self._world.query(Body)]
            return Crowd(self._context, np.sort(np.concatenate([np.empty(0, np.int64), *tables])))
        ids = batch_arguments.as_entity_ids(entities)
        known = np.array(self._world.is_alive(ids))
        known[known] = self._world.has(ids[known], Body)
        if not known.all():
            raise EntityError(f"Entity {ids[~known][0]} is not a character, or has been despawned.")
        return Crowd(self._context, ids)

    def group(self, name: str) -> Crowd:
        """Those of a scenario's group who are in the world now, dead or alive, in order of id."""
        ids = scripted_members(self._context, name)
        return Crowd(self._context, recorded_members(self._world, name) if ids is None else ids)

    @with_safe_points
    def step(self, ticks: int = 1, *, keep_events: bool = False) -> None:
        """Run this many ticks. With `keep_events`, `events` goes on from the step before."""
        if type(ticks) is not int or not 0 <= ticks <= MAX_STEP_TICKS:
            ticks = arguments.as_integer(ticks, "ticks", 0, MAX_STEP_TICKS)
        if self._recorder:
            self._recorder._step(ticks, keep_events)
        else:
            self._run_ticks(ticks, keep_events)

    def _run_ticks(self, ticks: int, keep_events: bool) -> None:
        """The caller has deferred Ctrl-C. The worker loop of a batch does the same in compiled code."""
        world = self._world
        begun = False
        while ticks or not begun:
            phase = world.tick % SORT_INTERVAL_TICKS
            may_request = ticks > 0 and self._requests.are_possible()
            batch = 1 if may_request else min(ticks, SORT_INTERVAL_TICKS - phase)
            if batch and phase == 0 and len(world) >= MIN_ENTITIES_TO_SORT:
                internals.check_view_writes(world)  # a tick that is refused must leave the rows as they are
                internals.sort_rows(world, self._schedule, Transform, lambda rows: spatial_sort_keys(rows["position"]))
            internals.run_ticks(self._schedule, world, self._dt, batch, begun or keep_events)
            if may_request:
                self._requests.serve()
            ticks -= batch
            begun = True
            if ticks:
                safe_point()

    def events(self, name: str) -> Records:
        """The events of this name from the last call of `step`, in order, with a column for each field."""
        self._event_names.row(name)
        return read_events(self._reports[name], self._context)

    def event_counts(self) -> dict[str, int]:
        """How many events of each name have been sent since the start."""
        return {name: self._world.event_count(report.event) for name, report in self._reports.items()}

    def timings(self) -> dict[str, float]:
        """The seconds spent in each system since the start."""
        return self._schedule.timings()

    def stage_timings(self) -> dict[str, float]:
        """The seconds spent in each stage since the start."""
        return self._schedule.stage_timings()

    @with_safe_points
    def add_system(self, system: System, stage: str) -> None:
        """Compile a system, and run it from now on: last in its stage, unless it says `before=`."""
        stage = as_stage(stage)
        if self._recorder:
            raise UsageError("A recording holds no code. Add systems before `record`.")
        schedule_alone(system, stage, self._features).prepare(self._world)  # so that one that fails is never added
        self._add_compiled(system, stage)

    @uninterruptible
    def _add_compiled(self, system: System, stage: str) -> None:
        add_to_schedule(self._schedule, system, stage, self._features)
        self._prepare_schedule()

    @uninterruptible
    def reload(self, content: Iterable[Source] | None = None) -> None:
        """Read the content files again, or these in their place, and go on with the new numbers."""
        sources = self._sources if content is None else as_source_list(content)
        new = self._load_content(sources)
        check_reloadable(self.content, new, schema_of(self._features))
        self._replace_content(new, sources)

    def _replace_content(self, content: Content, sources: list[Source]) -> None:
        context = self._context
        old = self.content
        context.content = content
        try:
            tables = [table for feature in self._features for table in feature.tables(context)]
        except BaseException:
            context.content = old
            raise
        for table in tables:
            context.set_table(table)
        self._sources = sources
        for feature in self._features:
            feature.reloaded(context)

    def snapshot(self) -> SimulationSnapshot:
        """A copy of all the state, for `restore`."""
        return SimulationSnapshot(self._world.snapshot())

    def restore(self, snapshot: SimulationSnapshot) -> None:
        """Go back to a snapshot. Numbers that were reloaded since go back too, so that it replays exactly."""
        if not isinstance(snapshot, SimulationSnapshot):
            raise UsageError("Give `snapshot()` of a simulation that has the same level, features, seed and tick rate.")
        self._world.restore(snapshot._world)

    @uninterruptible
    def save(self, path: str | PathLike[str]) -> None:
        """Write the level, the content and all the state to one file. An old file stays whole until the new one is."""
        from warband.simulation.saves import saving

        saving.save(self, path)

    def record(self, path: str | PathLike[str]) -> "Recorder":
        """Record from now until the recorder is closed, or its `with` block ends."""
        from warband.simulation.saves.recording import Recorder

        return Recorder(self, path)

    @with_safe_points
    def check_rewind(self, ticks: int = 1) -> None:
        """Step, running each tick twice. Raises `InvariantError` with the first tick, entity and field to differ."""
        from warband.simulation.saves.rewind_check import check_rewind

        check_rewind(self, arguments.as_integer(ticks, "ticks", 0, MAX_STEP_TICKS))

    def checksum(self) -> str:
        """A digest of the state. The same content, seed and inputs give the same one, at any thread count."""
        return self._world.checksum()

    def validate(self) -> None:
        """Check every invariant of the world and the features, slowly. Raises `InvariantError` for one that fails."""
        self._world.validate()
        for feature in self._features:
            feature.validate(self._context)

    def __repr__(self) -> str:
        return f"<Simulation at tick {self.tick:,}, with {len(self._world):,} entities>"

    def _load_content(self, sources: list[Source]) -> Content:
        content = load_feature_content(self._features, sources)
        action_names(content)  # refuses too many
        return content
