"""Arrivals: spawning the members of a group one after another, at its rate, where there is room."""

import math

from warband.components.body import Transform
from warband.components.neighbours import Neighbours
from warband.components.prefabs import SpawnEvents
from warband.components.script import (
    ArrivalPlaces,
    ArrivalProgress,
    Arrivals,
    DueCues,
    ExitChoice,
    Measured,
    ScriptProgress,
    ScriptState,
)
from warband.components.terrain import Terrain
from warband.content.script.table import ArrivalPrefabs, GroupRow, ScriptTable
from warband.content.tables import NO_INDEX
from warband.ecs import (
    EMPTY,
    Buffer,
    Commands,
    Mut,
    Point,
    Time,
    bundle,
    f32,
    f64,
    jit,
    random,
    resource,
    system,
)
from warband.spatial import Capsule
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.spatial.neighbours.grid import Neighbour
from warband.systems.movement.free_place import move_out_of_solids
from warband.systems.script.draws import PLACE_STREAM, YAW_STREAM

_TRIES = 32  # places on one tick, after which an arrival waits for the next
_GAP = 0.05  # m from any other body
_TICK_TOLERANCE = 1e-6


@resource(scratch=True)
class Newcomers:
    """Those who have arrived on this tick, and so are not yet in the neighbour grid."""

    bodies: Buffer[Neighbour] = EMPTY


@bundle
class ArrivalParams:
    script: ScriptTable
    prefabs: ArrivalPrefabs
    places: ArrivalPlaces
    neighbours: Neighbours
    terrain: Terrain
    newcomers: Mut[Newcomers]
    time: Time
    events: SpawnEvents
    commands: Commands


def _has_arrivals(places: ArrivalPlaces) -> bool:
    return len(places.points) > 0


@system(when=_has_arrivals)
def spawn_arrivals(arrivals: Mut[Arrivals], due: DueCues, params: ArrivalParams) -> None:
    """It runs as the tick ends, so an arrival is like one that Python spawns between two ticks."""
    groups = params.script.groups
    tick = params.time.tick
    params.newcomers.bodies.clear()
    while len(arrivals.groups) < len(groups):
        arrivals.groups.append(ArrivalProgress())
    for row in range(len(groups)):
        group = groups[row]
        progress = arrivals.groups[row]
        if group.interval == 0:
            continue
        _note_cues(row, progress, due, params.script)
        while progress.came < group.count and progress.due_tick <= tick + 1 + _TICK_TOLERANCE:
            place = _find_room(row, progress.came, params)
            if place == NO_INDEX:
                break
            _spawn(row, progress, _outside_solids(params.places.points[place], group, params), params)
            progress.came += 1
            progress.due_tick = max(progress.due_tick, f64(tick)) + group.interval  # time that was lost stays lost


@jit
def _note_cues(group: int, progress: Mut[ArrivalProgress], due: DueCues, script: ScriptTable) -> None:
    """Arrivals take the goals that their whole group was last given."""
    for row in due.rows:
        cue = script.cues[row]
        is_for_all = (cue.group == NO_INDEX or cue.group == group) and cue.inside.low.x == -math.inf
        if is_for_all and cue.goals.end > cue.goals.first:
            progress.cue = row


@jit
def _find_room(row: int, came: int, params: ArrivalParams) -> int:
    """A free place for a group's next arrival, or NO_INDEX."""
    group = params.script.groups[row]
    first = params.places.first_points[row]
    if group.has_own_places:
        own = _outside_solids(params.places.points[first + came], group, params)
        return first + came if _is_free(own, group, params) else NO_INDEX
    count = params.places.first_points[row + 1] - first
    start = int(f64(random(params.script.seed, group.first_number + came, params.time.tick, PLACE_STREAM)) * count)
    for step in range(min(_TRIES, count)):  # they are in random order
        place = first + (start + step) % count
        if _is_free(params.places.points[place], group, params):
            return place
    return NO_INDEX


@jit
def _outside_solids(place: Point, group: GroupRow, params: ArrivalParams) -> Point:
    return move_out_of_solids(params.terrain, Capsule(place, group.radius, group.height), params.time.seconds)


@jit
def _is_free(place: Point, group: GroupRow, params: ArrivalParams) -> bool:
    grid = params.neighbours.grid
    for other in grid.near(place, group.radius + grid.max_radius + _GAP):
        if _is_in_the_way(other, place, group):
            return False
    for newcomer in params.newcomers.bodies:
        if _is_in_the_way(newcomer, place, group):
            return False
    return find_overlapping_obstacle(params.terrain.geometry, Capsule(place, group.radius, group.height)) == 0


@jit
def _is_in_the_way(other: Neighbour, place: Point, group: GroupRow) -> bool:
    offset = other.position - place
    is_near = offset.flat().length_squared() < (group.radius + other.radius + _GAP) ** 2
    return is_near and other.alive and -other.height < offset.z < group.height


@jit
def _spawn(row: int, progress: ArrivalProgress, place: Point, params: ArrivalParams) -> None:
    script = params.script
    commands = params.commands
    group = script.groups[row]
    number = group.first_number + progress.came
    yaw = (random(script.seed, number, 0, YAW_STREAM) - 0.5) * f32(math.tau) if math.isnan(group.yaw) else group.yaw
    who = params.prefabs.characters.spawn(row, Transform(place, yaw), group.team, 0, commands, params.events)
    if progress.cue == NO_INDEX:
        state = ScriptState(row, number=number)
    else:
        state = ScriptState(row, ScriptProgress.STARTING, progress.cue, script.cues[progress.cue].goals.first, number)
    commands.add(who, state)
    if len(script.measures) > 0:
        commands.add(who, Measured(place))
    if len(script.exits) > 0:
        commands.add(who, ExitChoice())
    params.newcomers.bodies.append(Neighbour(who, place, group.radius, group.height))
