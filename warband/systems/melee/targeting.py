"""Target selection: which enemy a strike goes for."""

import math

from warband.components.abilities import Loadout
from warband.components.attributes import Attributes
from warband.components.body import CHEST_HEIGHT, Body, Transform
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
    target: Entity = 0  # the best so far
    best_score: f32 = -math.inf
    offset: Vec3 = Vec3(0, 0, 0)  # to the target

    @jit
    def score(self, other: Neighbour) -> f32:
        """Higher for an enemy that is nearer and more squarely ahead, and minus infinity for an invalid target."""
        offset = other.position - self.origin
        distance = offset.length()
        horizontal = offset.flat().length()
        cosine = offset.dot(self.direction) / horizontal if horizontal > 0 else f32(1)
        is_valid = (other.team != self.team) & other.alive & (distance <= self.range) & (cosine >= self.min_cosine)
        return cosine * (1 - distance / self.range) if is_valid else f32(-math.inf)

    @jit
    def is_better(self, other: Neighbour) -> bool:
        score = self.score(other)
        return (score > self.best_score) | ((score == self.best_score) & (other.entity < self.target))

    @jit
    def is_shut_off(self, other: Neighbour, geometry: Geometry) -> bool:
        """Whether an obstacle, such as a gate, stands between the two."""
        chest = self.origin + Vec3(0, 0, self.chest_height)
        return not geometry.obstacles.is_empty() and geometry.ray(chest, other.position - self.origin).obstacle != 0

    @jit
    def set_target(self: Mut["TargetSearch"], other: Neighbour) -> None:
        self.target = other.entity
        self.best_score = self.score(other)
        self.offset = other.position - self.origin


@jit
def build_target_search(transform: Transform, body: Body, intent: Intent, weapon: WeaponRule) -> TargetSearch:
    """A search about the stick's direction, or with no stick, about the way that the character is told to face."""
    direction = intent.stick().normalized()
    if direction.length_squared() == 0:
        direction = heading(intent.yaw)
    return TargetSearch(
        transform.position, direction, body.team, weapon.range, weapon.min_cosine, body.height * CHEST_HEIGHT
    )


@jit(inline=False)
def pick_target(
    search: Mut[TargetSearch],
    grid: NeighbourGrid,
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
    for _ in range(2):
        for present in grid.near(middle, reach + _RANGE_TOLERANCE * search.range + rewind_margin(seen)):
            other = as_seen(seen, present)
            if search.is_better(other) and other.entity in hittable and not search.is_shut_off(other, geometry):
                search.set_target(other)
        if search.best_score >= 0.5:
            return
        middle = search.origin
        reach = search.range * (1 - max(search.best_score, 0))


@struct
class AttackerState:
    """The components that `pick_targets` reads of each attacker."""

    transform: Transform
    body: Body
    intent: Intent
    loadout: Loadout


@native
def pick_targets(
    table: MeleeTable,
    geometry: Geometry,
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
            search = local(
                build_target_search(attacker.transform, attacker.body, attacker.intent, table.weapons[weapon_row])
            )
            for other in grid.near(search.origin, search.range):
                if search.is_better(other) and not search.is_shut_off(other, geometry):
                    search.set_target(other)
            targets[row] = search.target
