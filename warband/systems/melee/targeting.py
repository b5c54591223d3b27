"""Target selection: which enemy a strike goes for."""

import math

from warband.components.abilities import Loadout
from warband.components.attributes import Attributes
from warband.components.body import CHEST_HEIGHT, Body, Transform
from warband.components.frames import FrameTable, horizontal_part, rotate_to_up
from warband.components.intent import Intent
from warband.components.network import SeenPosition, as_seen, rewind_margin
from warband.content.melee.table import MeleeTable, WeaponRule
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Lookup, Mut, Point, Span, Vec3, f32, heading, i32, jit, local, native, struct
from warband.spatial import Geometry, Neighbour, NeighbourGrid

_RANGE_TOLERANCE = 1e-3


@struct
class TargetSearch:
    """The query for a strike's target, and the best found so far."""

    origin: Point
    direction: Vec3  # horizontal, and of length 1
    team: i32
    range: f32
    min_cosine: f32
    chest_height: f32
    up: Vec3
    target: Entity = 0  # the best so far
    best_score: f32 = -math.inf
    offset: Vec3 = Vec3(0, 0, 0)  # to the target

    @jit
    def offset_to(self, other: Neighbour, frames: FrameTable) -> Vec3:
        """To where its feet would be, if it stood the same way up about the same centre."""
        offset = other.position - self.origin
        return offset + (frames.up_of(other.entity) - self.up) * (other.height / 2) if frames.has_tilted else offset

    @jit
    def score(self, other: Neighbour, offset: Vec3) -> f32:
        """Higher for an enemy that is nearer and more squarely ahead, and minus infinity for an invalid target."""
        distance = offset.length()
        horizontal = horizontal_part(offset, self.up).length()
        cosine = offset.dot(self.direction) / horizontal if horizontal > 0 else f32(1)
        is_valid = (other.team != self.team) & other.alive & (distance <= self.range) & (cosine >= self.min_cosine)
        return cosine * (1 - distance / self.range) if is_valid else f32(-math.inf)

    @jit
    def is_better(self, other: Neighbour, offset: Vec3) -> bool:
        score = self.score(other, offset)
        return (score > self.best_score) | ((score == self.best_score) & (other.entity < self.target))

    @jit
    def is_shut_off(self, offset: Vec3, geometry: Geometry) -> bool:
        """Whether an obstacle, such as a gate, stands between the two."""
        chest = self.origin + self.up * self.chest_height
        return not geometry.obstacles.is_empty() and geometry.ray(chest, offset).obstacle != 0

    @jit
    def set_target(self: Mut["TargetSearch"], other: Neighbour, offset: Vec3) -> None:
        self.target = other.entity
        self.best_score = self.score(other, offset)
        self.offset = offset


@jit
def build_target_search(transform: Transform, body: Body, intent: Intent, up: Vec3, weapon: WeaponRule) -> TargetSearch:
    """A search about the stick's direction, or with no stick, about the way that the character is told to face."""
    direction = intent.stick().normalized()
    if direction.length_squared() == 0:
        direction = heading(intent.yaw)
    return TargetSearch(
        transform.position,
        rotate_to_up(direction, up),
        body.team,
        weapon.range,
        weapon.min_cosine,
        body.height * CHEST_HEIGHT,
        up,
    )


@jit(inline=False)
def pick_target(
    search: Mut[TargetSearch],
    grid: NeighbourGrid,
    frames: FrameTable,
    geometry: Geometry,
    hittable: Lookup[Attributes],
    seen: Span[SeenPosition],
) -> None:
    """Leave the best target in the search. Ties go to the lower id.

    All who score a half or more stand in a circle just ahead, half the range across. That decides most picks, and
    otherwise the best score in it bounds how far away a better target could be.
    """
    middle = search.origin + search.direction * (search.range / 4)
    reach = search.range / 4
    margin = _RANGE_TOLERANCE * search.range + rewind_margin(seen)
    if frames.has_tilted:  # the grid sees from above, which need not be the attacker's up
        margin += search.range + grid.max_radius
    for _ in range(2):
        for present in grid.near(middle, reach + margin):
            other = as_seen(seen, present)
            offset = search.offset_to(other, frames)
            if (
                search.is_better(other, offset)
                and other.entity in hittable
                and not search.is_shut_off(offset, geometry)
            ):
                search.set_target(other, offset)
        if search.best_score >= 0.5:
            return
        middle = search.origin
        reach = search.range * (1 - max(search.best_score, 0))


@struct
class AttackerState:
    """The components that `pick_targets` reads of each attacker."""

    entity: Entity
    transform: Transform
    body: Body
    intent: Intent
    loadout: Loadout


@native
def pick_targets(
    table: MeleeTable,
    geometry: Geometry,
    frames: FrameTable,
    attackers: Span[AttackerState],
    candidates: Span[Neighbour],
    grid: Mut[NeighbourGrid],
    targets: Mut[Span[Entity]],
) -> None:
    """The same pick between ticks, when the simulation's own grid may be stale. `grid` starts empty."""
    for candidate in candidates:
        grid.add(candidate)
    grid.build()
    for row in range(len(attackers)):
        attacker = attackers[row]
        weapon_row = table.weapon_of(attacker.loadout)
        if weapon_row != NO_INDEX:
            up = frames.up_of(attacker.entity)
            weapon = table.weapons[weapon_row]
            search = local(build_target_search(attacker.transform, attacker.body, attacker.intent, up, weapon))
            for other in grid.near(search.origin, search.range * (2 if frames.has_tilted else 1) + frames.max_lean):
                offset = search.offset_to(other, frames)
                if search.is_better(other, offset) and not search.is_shut_off(offset, geometry):
                    search.set_target(other, offset)
            targets[row] = search.target
