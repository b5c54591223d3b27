"""Choosing off-mesh links: few of the crossings, shortest first, as a search's cost grows with their density."""

import math

import numpy as np
from numpy.typing import NDArray

from warband.kernel import EMPTY, Buffer, Mut, Span, f32, i32, jit, local, native, struct
from warband.spatial.arrays import Records, as_span
from warband.spatial.collision.geometry import Geometry
from warband.spatial.navigation.bake.crossings import (
    Crossing,
    CrossingList,
    find_aimed_crossings,
    find_normal_crossings,
)
from warband.spatial.navigation.bake.link_planning import plan_link
from warband.spatial.navigation.bake.probes import LinkScene
from warband.spatial.navigation.bake.short_walks import WalkSearch, has_short_walk
from warband.spatial.navigation.navmesh import AgentSize, NavMesh, NavPoint, OffMeshLink

MAX_LINK_LENGTH = 20.0  # metres
LINK_SPACING = 2.0  # metres: the least along a ledge. The mean is about a third more
_NEEDLESS_SPACING = 1.0  # metres around a crossing that a short walk makes needless, in which others are too
_DETOUR_FACTOR = 3.0  # a link must save a walk of this many times its length,
_DETOUR_METRES = 4.0  # and this much more
MAX_AIMED_ATTEMPTS = 48  # for one pair of components
_NO_ROW = -1


@struct
class _Decided:
    """A crossing that has a link or needs none, and so stands for those near it."""

    ledge: NavPoint
    entry: NavPoint
    spacing: f32
    next_row: i32  # in its bucket


@struct
class LinkChoice:
    links: Buffer[OffMeshLink] = EMPTY
    decided: Buffer[_Decided] = EMPTY
    buckets: Buffer[i32] = EMPTY  # a spatial hash of `decided`, by ledge
    search: WalkSearch = WalkSearch()


def find_links(navmesh: NavMesh, geometry: Geometry, agent: AgentSize, components: NDArray[np.int32]) -> Records:
    """Links at right angles to ledges; then one at any angle between components that those leave apart."""
    scene = LinkScene(navmesh, geometry, agent, as_span(components), MAX_LINK_LENGTH)

    def pairs_of(starts: Records, ends: Records) -> NDArray[np.int64]:
        pairs: NDArray[np.int64] = components[starts["polygon"]].astype(np.int64) << 32 | components[ends["polygon"]]
        return pairs

    found = local(CrossingList())
    choice = local(LinkChoice())
    find_normal_crossings(found, scene)
    crossings = np.asarray(found.crossings)
    # Lengths that differ only by the cells' rounding are equal, which keeps those of one ledge in order along it.
    order = np.argsort(np.round(crossings["length"] / (2 * navmesh.cell)), kind="stable")
    choose_spaced_links(choice, scene, crossings[order])

    links = np.asarray(choice.links)
    find_aimed_crossings(found, scene, np.unique(pairs_of(links["start"], links["landing"])))
    crossings = np.asarray(found.crossings)
    pairs = pairs_of(crossings["ledge"], crossings["entry"])
    order = np.lexsort((crossings["length"], pairs))
    choose_one_link_per_pair(choice, scene, crossings[order], pairs[order])
    return np.array(np.asarray(choice.links))


@native
def choose_spaced_links(choice: Mut[LinkChoice], scene: LinkScene, crossings: Span[Crossing]) -> None:
    begin_choice(choice, len(crossings))
    for crossing in crossings:
        decide_crossing(choice, scene, crossing)


@jit
def begin_choice(choice: Mut[LinkChoice], crossings: int) -> None:
    choice.links.clear()
    choice.decided.clear()
    choice.buckets.clear()
    for _ in range(crossings + 1):
        choice.buckets.append(_NO_ROW)


@jit(inline=False)
def decide_crossing(choice: Mut[LinkChoice], scene: LinkScene, crossing: Crossing) -> None:
    """Add a link along a crossing, if there is a safe one, none is near it, and it saves a long walk."""
    if _is_decided(choice, scene, crossing):
        return
    spacing = f32(_NEEDLESS_SPACING)
    if not _is_needless(choice, scene, crossing.ledge, crossing.entry):
        link = plan_link(scene, crossing)
        if link.speed == 0:
            return
        if not _is_needless(choice, scene, link.start, link.landing):
            choice.links.append(link)
            spacing = f32(LINK_SPACING)
    mark_decided(choice, crossing.ledge, crossing.entry, spacing)


@jit
def mark_decided(choice: Mut[LinkChoice], ledge: NavPoint, entry: NavPoint, spacing: f32) -> None:
    bucket = _bucket_of(choice, ledge, 0, 0)
    choice.decided.append(_Decided(ledge, entry, spacing, choice.buckets[bucket]))
    choice.buckets[bucket] = len(choice.decided) - 1


@native
def choose_one_link_per_pair(
    choice: Mut[LinkChoice], scene: LinkScene, crossings: Span[Crossing], pairs: Span[int]
) -> None:
    """Take the first safe link of each run of crossings that join the same pair of components."""
    attempts_left = 0
    for row in range(len(crossings)):
        if row == 0 or pairs[row] != pairs[row - 1]:
            attempts_left = MAX_AIMED_ATTEMPTS
        if attempts_left > 0:
            attempts_left -= 1
            link = plan_link(scene, crossings[row])
            if link.speed > 0:
                choice.links.append(link)
                attempts_left = 0


@jit
def _bucket_of(choice: LinkChoice, point: NavPoint, east: int, north: int) -> int:
    x = math.floor(point.position.x / LINK_SPACING) + east
    y = math.floor(point.position.y / LINK_SPACING) + north
    return (x * 73856093 ^ y * 19349663) % len(choice.buckets)


@jit
def _is_decided(choice: Mut[LinkChoice], scene: LinkScene, crossing: Crossing) -> bool:
    for square in range(9):
        row = choice.buckets[_bucket_of(choice, crossing.ledge, square % 3 - 1, square // 3 - 1)]
        while row != _NO_ROW:
            other = choice.decided[row]
            # Crossings fan out from a corner, so their far ends may be further apart.
            apart = max(
                (other.ledge.position - crossing.ledge.position).length(),
                (other.entry.position - crossing.entry.position).length() * 0.5,
            )
            if (
                apart < other.spacing
                and _is_joined(choice, scene, other.entry, crossing.entry, 3 * other.spacing)
                and _is_joined(choice, scene, other.ledge, crossing.ledge, 2 * other.spacing)
            ):
                return True
            row = other.next_row
    return False


@jit
def _is_needless(choice: Mut[LinkChoice], scene: LinkScene, start: NavPoint, end: NavPoint) -> bool:
    limit = _DETOUR_FACTOR * (end.position - start.position).length() + _DETOUR_METRES
    return _is_joined(choice, scene, start, end, limit)


@jit
def _is_joined(choice: Mut[LinkChoice], scene: LinkScene, start: NavPoint, end: NavPoint, limit: f32) -> bool:
    if scene.components[start.polygon] != scene.components[end.polygon]:
        return False
    return has_short_walk(choice.search, scene.navmesh, start, end, limit)
