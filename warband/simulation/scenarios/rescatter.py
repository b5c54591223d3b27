"""Scattering a scenario's characters anew, in compiled code: a quick start for another episode, with another seed.

Standing places are drawn once, many more than there are characters. Each character then hops to a random one that is
clear of all the others. So the crowd is valid at every hop, and one that is packed tight just moves less.
"""

import math

import numpy as np

from warband.components.body import Transform
from warband.components.intent import Intent
from warband.components.life import Life
from warband.components.mounts.mount import Mount
from warband.components.script import Measured
from warband.content import KINDS
from warband.ecs import (
    EMPTY,
    Buffer,
    Entity,
    Lookup,
    Mut,
    Point,
    Span,
    bundle,
    dtype_of,
    f32,
    i32,
    i64,
    jit,
    random,
    resource,
    struct,
    u64,
)
from warband.kernel.randomness import mix_hash
from warband.simulation.features.movement import places_outside_solids
from warband.simulation.scenarios.obstacles import with_obstacles_built_in
from warband.simulation.scenarios.placement import SPAWN_GAP
from warband.simulation.scenarios.schema import ScenarioFile
from warband.simulation.simulation import Simulation
from warband.spatial import Neighbour, NeighbourGrid
from warband.spatial.arrays import as_span
from warband.spatial.neighbours.spatial_hash import SpatialHash
from warband.spatial.sampling import WALKABLE_ANGLE_DEG

_HOPS = 2  # of each character. The first keeps clear of where the others were in the first layout
_TRIES = 16  # for each hop
_YAW_STREAM = 0x5CA77E5
_DRAWS_EACH = 8  # places drawn for each member of a group, of which about half are on a floor
_SMALL_GROUP_DRAWS_EACH = 1024  # and for those of a small one, up to this many in all:
_SMALL_GROUP_DRAWS = 8192


@struct
class Starter:
    """A character that is there from the start."""

    who: Entity
    first_place: i32  # its group's range of `StartPlaces.points`
    place_count: i32  # 0 if the file says where it stands
    is_turned: bool  # the file gives it no yaw


@resource(scratch=True)
class StartPlaces:
    starters: Span[Starter]
    points: Span[Point]  # where each starter stands in the first layout, and then the places of each group
    spacing: f32
    height: f32
    grid: NeighbourGrid  # of the points, once it is needed
    is_taken: Buffer[bool] = EMPTY  # for each point
    chosen: Buffer[i32] = EMPTY  # the point of each starter


def draw_start_places(settings: ScenarioFile, sim: Simulation) -> StartPlaces:
    """`sim` is the scenario as it has just started."""
    groups = [
        (group, sim.content[KINDS][group.kind], sim.group(name))
        for group, name, size in zip(settings.groups, settings.group_names(), settings.group_sizes(), strict=True)
        if size and not group.rate
    ]
    radius = max(kind.radius for _, kind, _ in groups)
    height = max(kind.height for _, kind, _ in groups)
    stretch = settings.level.stretch_for(settings.agents)
    level = with_obstacles_built_in(sim.level, settings.level.obstacles, stretch)
    generator = np.random.default_rng(settings.seed)
    points = [crowd.position for _, _, crowd in groups]
    starters = []
    for group, kind, crowd in groups:
        rows = np.zeros(len(crowd), dtype_of(Starter))
        rows["who"] = crowd.id
        rows["is_turned"] = group.yaw_deg is None
        if group.at is None:
            box = np.multiply(stretch, group.start) if group.start else level.bounds
            draws = max(_DRAWS_EACH * len(crowd), min(_SMALL_GROUP_DRAWS_EACH * len(crowd), _SMALL_GROUP_DRAWS))
            places = level._sampler_with_room(radius, height, WALKABLE_ANGLE_DEG).draw_within(box, draws, generator)
            rows["first_place"] = sum(map(len, points))
            rows["place_count"] = len(places)
            points.append(places_outside_solids(sim.world, kind, places))
        starters.append(rows)
    spacing = 2 * radius + SPAWN_GAP
    everyone = np.concatenate(starters, dtype=dtype_of(Starter))
    grid = NeighbourGrid(spatial_hash=SpatialHash(cell=spacing))
    return StartPlaces(as_span(everyone), as_span(np.concatenate(points)), spacing, height, grid)


@bundle
class Rescatter:
    """It writes every field that the built-in features' `spawned` hooks take from a place or a yaw."""

    places: Mut[StartPlaces]
    transforms: Lookup[Mut[Transform]]
    intents: Lookup[Mut[Intent]]
    lives: Lookup[Mut[Life]]
    mounts: Lookup[Mut[Mount]]
    measured: Lookup[Mut[Measured]]

    @jit
    def scatter(self, seed: int) -> None:
        """Move and turn the characters of a scenario that has yet to run a tick."""
        places = self.places
        _begin_from_first_layout(places)
        for hop in range(_HOPS):
            for row in range(len(places.starters)):
                _hop(places, row, mix_hash(mix_hash(u64(seed), hop), row))
        for row, starter in enumerate(places.starters):
            yaw = self.transforms[starter.who].yaw
            if starter.is_turned:
                yaw = (random(seed, starter.who, 0, _YAW_STREAM) - 0.5) * math.tau
            self._place(starter.who, places.points[places.chosen[row]], yaw)

    @jit
    def _place(self, who: Entity, position: Point, yaw: f32) -> None:
        self.transforms[who].position = position
        self.transforms[who].yaw = yaw
        self.intents[who].yaw = yaw
        if who in self.lives:
            self.lives[who].home = position
            self.lives[who].home_yaw = yaw
        if who in self.mounts:
            mount = self.mounts[who]
            mount.seat = mount.recent_safe_position = mount.last_safe_position = position
            mount.yaw = yaw
        if who in self.measured:
            self.measured[who].position = position


@jit
def _begin_from_first_layout(places: Mut[StartPlaces]) -> None:
    if len(places.is_taken) == 0:
        for row, point in enumerate(places.points):
            places.grid.add(Neighbour(row, point))
        places.grid.build()
        places.is_taken.resize(len(places.points))
    for taken in places.chosen:
        places.is_taken[taken] = False
    places.chosen.set_length(len(places.starters))
    for row in range(len(places.starters)):
        places.chosen[row] = row
        places.is_taken[row] = True


@jit
def _hop(places: Mut[StartPlaces], row: int, key: u64) -> None:
    starter = places.starters[row]
    places.is_taken[places.chosen[row]] = False
    for attempt in range(_TRIES if starter.place_count else 0):
        point = starter.first_place + i64(mix_hash(key, attempt) >> 1) % starter.place_count
        if _is_clear(places, places.points[point]):
            places.chosen[row] = point
            break
    places.is_taken[places.chosen[row]] = True


@jit
def _is_clear(places: StartPlaces, position: Point) -> bool:
    for other in places.grid.near(position, places.spacing):
        if places.is_taken[other.entity] and abs(other.position.z - position.z) < places.height:
            return False
    return True
