"""Perception: sight and smell tests. The time-sliced system for brains and the queries between ticks share them."""

import math
from typing import Annotated

from warband.components.attributes import Attributes
from warband.components.awareness import MAX_SENSED_ENEMIES, Awareness
from warband.components.body import Body, Transform
from warband.components.frames import FrameTable, horizontal_part, rotate_to_up
from warband.components.life import Respawned
from warband.components.neighbours import Neighbours
from warband.components.perception import Sense, Sensed
from warband.components.tags import TagLookup, Tags, TagSet
from warband.components.terrain import Terrain
from warband.content.perception.table import PerceptionTable, SenseRule
from warband.ecs import (
    EMPTY,
    Array,
    Buffer,
    Entity,
    Lookup,
    Mut,
    Point,
    Span,
    Time,
    Vec3,
    assign,
    bundle,
    f32,
    f64,
    heading,
    i32,
    jit,
    local,
    native,
    struct,
    system,
)
from warband.spatial import Capsule, Neighbour, NeighbourGrid

EYE_HEIGHT = 0.9  # of the body's height. A line of sight runs from eyes to eyes
_FIRST_RING_RADIUS = 3.0  # metres; a search widens from there, and stops once it has sensed enough


@struct
class Observer:
    """What the sense tests need of the character that senses."""

    me: Entity
    position: Point
    facing: Vec3
    up: Vec3
    senses: SenseRule
    height: f32
    team: i32
    night_vision: bool
    thermal_vision: bool
    smells: bool

    @jit
    def max_range(self) -> f32:
        return max(self.senses.sight, self.senses.smell if self.smells else f32(0))


@jit
def observer_of(
    table: PerceptionTable, me: Entity, transform: Transform, body: Body, up: Vec3, tags: TagSet
) -> Observer:
    night = tags.has(table.night_vision)
    thermal = tags.has(table.thermal_vision)
    smells = tags.has(table.smell)
    facing = rotate_to_up(heading(transform.yaw), up)
    senses = table.kinds[body.kind]
    return Observer(me, transform.position, facing, up, senses, body.height, body.team, night, thermal, smells)


@jit
def find_sense(
    table: PerceptionTable, terrain: Terrain, frames: FrameTable, observer: Observer, other: Neighbour, seconds: f64
) -> Sense:
    offset = other.position - observer.position
    senses = observer.senses
    in_cone = offset.dot(observer.facing) >= senses.min_cosine * horizontal_part(offset, observer.up).length()
    if in_cone and offset.length() <= senses.sight:
        seen = _check_sight(table, terrain, observer, other, frames.up_of(other.entity), seconds)
        if seen != Sense.NONE:
            return seen
    has_scent = other.team != observer.team or not other.alive
    return Sense.SMELL if observer.smells and has_scent and offset.length() <= senses.smell else Sense.NONE


@jit(inline=False)
def _check_sight(
    table: PerceptionTable, terrain: Terrain, observer: Observer, other: Neighbour, other_up: Vec3, seconds: f64
) -> Sense:
    eyes = observer.position + observer.up * (observer.height * EYE_HEIGHT)
    seen = Sense.SIGHT
    head = other.position + other_up * (other.height * EYE_HEIGHT)
    is_far = (other.position - observer.position).length() > observer.senses.sight_in_dark
    if is_far and (
        table.night or (table.has_darkness and _crosses_darkness_or_smoke(table, terrain, head, Vec3(0, 0, 0), True))
    ):
        if not observer.night_vision:
            return Sense.NONE
        seen = Sense.NIGHT_VISION
    if table.has_smoke and _crosses_darkness_or_smoke(table, terrain, eyes, head - eyes, False):
        if not (observer.thermal_vision and other.alive):
            return Sense.NONE
        seen = Sense.THERMAL_VISION
    return Sense.NONE if terrain.ray(eyes, head - eyes, seconds).found else seen


@jit(inline=False)
def _crosses_darkness_or_smoke(
    table: PerceptionTable, terrain: Terrain, origin: Point, move: Vec3, darkness: bool
) -> bool:
    """Whether a line touches any darkness, or else any smoke."""
    point = Capsule(origin, 0.001, 0.002)
    for volume in terrain.volumes.along(point, move):
        hides = table.zones[volume].dark if darkness else table.zones[volume].smoke
        if hides and terrain.volumes.touches(volume, point, move):
            return True
    return False


@struct
class NearestEnemies:
    """The nearest sensed enemies so far, in order of distance and then of id."""

    awareness: Awareness = Awareness()
    distances: Annotated[Array[f32], MAX_SENSED_ENEMIES] = EMPTY
    count: int = 0

    @jit
    def max_distance(self) -> f32:
        """The distance beyond which an enemy would not be among them."""
        return self.distances[MAX_SENSED_ENEMIES - 1] if self.count == MAX_SENSED_ENEMIES else f32(math.inf)

    @jit
    def insert(self: Mut["NearestEnemies"], other: Entity, distance: f32) -> None:
        enemies = self.awareness.enemies
        distances = self.distances
        index = min(self.count, MAX_SENSED_ENEMIES - 1)
        while index > 0 and (
            distances[index - 1] > distance or (distances[index - 1] == distance and enemies[index - 1] > other)
        ):
            enemies[index], distances[index] = enemies[index - 1], distances[index - 1]
            index -= 1
        enemies[index] = other
        distances[index] = distance
        self.count = min(self.count + 1, MAX_SENSED_ENEMIES)


@bundle
class AwarenessParams:
    table: PerceptionTable
    terrain: Terrain
    neighbours: Neighbours
    hittable: Lookup[Attributes]
    tags: TagLookup
    time: Time


@system(having=[Tags])
def update_awareness(
    me: Entity, awareness: Mut[Awareness], transform: Transform, body: Body, params: AwarenessParams
) -> None:
    if (me + params.time.tick) % params.table.look_every != 0:
        return
    observer = observer_of(params.table, me, transform, body, params.neighbours.frames.up_of(me), params.tags[me])
    nearest = local(NearestEnemies())
    inner, outer = f32(-1), f32(_FIRST_RING_RADIUS)
    while body.alive and inner < min(observer.max_range(), nearest.max_distance()):
        _search_ring(params, observer, inner, min(outer, observer.max_range(), nearest.max_distance()), nearest)
        inner, outer = outer, outer * 1.7
    assign(awareness, nearest.awareness)


@jit
def _search_ring(
    params: AwarenessParams, observer: Observer, inner: f32, outer: f32, nearest: Mut[NearestEnemies]
) -> None:
    for other in params.neighbours.grid.near(observer.position, outer):
        if other.team == observer.team or not other.alive:
            continue
        distance = (other.position - observer.position).length()
        if inner < distance <= outer and distance < nearest.max_distance():
            sense = find_sense(
                params.table, params.terrain, params.neighbours.frames, observer, other, params.time.seconds
            )
            if sense != Sense.NONE and other.entity in params.hittable:
                nearest.insert(other.entity, distance)


@struct
class SenseQuery:
    """One observer to answer for, between ticks."""

    entity: Entity
    transform: Transform
    body: Body
    tags: TagSet
    only: Neighbour  # the one body that it is asked about; entity 0 for everybody


@struct
class SenseQueryResults:
    """The answers to a set of queries, and the grid that they were found in."""

    grid: NeighbourGrid = NeighbourGrid()
    found: Buffer[Sensed] = EMPTY


@native
def run_sense_queries(
    table: PerceptionTable,
    terrain: Terrain,
    frames: FrameTable,
    seconds: f64,
    queries: Span[SenseQuery],
    everybody: Span[Neighbour],
    result: Mut[SenseQueryResults],
) -> None:
    """Find what observers sense between ticks, when the simulation's own grid may be stale. `result` starts empty."""
    for other in everybody:
        result.grid.add(other)
    result.grid.build()
    for query in queries:
        observer = observer_of(table, query.entity, query.transform, query.body, frames.up_of(query.entity), query.tags)
        if query.only.entity != 0:
            sense = _query_sense(table, terrain, frames, observer, query.body, query.only, seconds)
            result.found.append(Sensed(observer.me, query.only.entity, sense))
            continue
        for other in result.grid.near(observer.position, observer.max_range()):
            sense = _query_sense(table, terrain, frames, observer, query.body, other, seconds)
            if sense != Sense.NONE:
                result.found.append(Sensed(observer.me, other.entity, sense))


@jit(inline=False)
def _query_sense(
    table: PerceptionTable,
    terrain: Terrain,
    frames: FrameTable,
    observer: Observer,
    body: Body,
    other: Neighbour,
    seconds: f64,
) -> Sense:
    """`find_sense`, except that the dead sense nothing, and nobody senses itself."""
    if not body.alive or other.entity == observer.me:
        return Sense.NONE
    return find_sense(table, terrain, frames, observer, other, seconds)


@bundle
class SenseLookup:
    """How any character senses another. `warband.components.perception` exports it."""

    __feature__ = "perception"

    _table: PerceptionTable
    _terrain: Terrain
    _neighbours: Neighbours
    _transforms: Lookup[Transform]
    _bodies: Lookup[Body]
    _tags: TagLookup
    _time: Time

    @jit(inline=False)
    def of(self, who: Entity, other: Entity) -> Sense:
        """`Sense.NONE` too if `who` is no character, or `other` has no body."""
        if who not in self._tags or other not in self._bodies:
            return Sense.NONE
        frames = self._neighbours.frames
        body = self._bodies[who]
        observer = observer_of(self._table, who, self._transforms[who], body, frames.up_of(who), self._tags[who])
        seen = self._bodies[other]
        target = Neighbour(other, self._transforms[other].position, seen.radius, seen.height, seen.team, seen.alive)
        return _query_sense(self._table, self._terrain, frames, observer, body, target, self._time.seconds)


@system
def clear_awareness_on_respawn(respawned: Respawned, awarenesses: Lookup[Mut[Awareness]]) -> None:
    if respawned.who in awarenesses:
        assign(awarenesses[respawned.who], Awareness())
