"""The broad phase of the walk fast path: which bodies of a batch may touch another, or leave their free region.

A body that does neither needs no collision test. For the rest, this pass prefetches what their moves will read: a
read from main memory takes as long as a dozen unobstructed moves.
"""

from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Point, f32, i32, jit, struct
from warband.kernel.entry_points import BATCH_SIZE
from warband.kernel.primitives import prefetch
from warband.kernel.simd import SetBits
from warband.spatial import NeighbourGrid
from warband.spatial.neighbours.disc_overlaps import HitMask, NeighbourQuery, QueryCell, RowWindows
from warband.systems.movement.batch_steering import BodyBatch, WalkBatch
from warband.systems.movement.body_collision import MAX_HALF_PLANES
from warband.systems.movement.mover_state import Scene


@struct
class BroadPhase:
    """The results for one batch, by row."""

    unobstructed: int = 0  # mask of the walking rows that stay in their free regions and touch nobody
    floor_cells: Annotated[Array[i32], BATCH_SIZE] = EMPTY  # of the floor grid
    query_cells: Annotated[Array[QueryCell], BATCH_SIZE] = EMPTY  # of the neighbour grid
    windows: Annotated[Array[RowWindows], BATCH_SIZE] = EMPTY
    hit_masks: Annotated[Array[HitMask], BATCH_SIZE] = EMPTY


@jit
def run_broad_phase(broad_phase: Mut[BroadPhase], walks: WalkBatch, batch: BodyBatch, scene: Scene) -> None:
    """Fill in the results. The floor's prefetches depend on each other, so neighbour work is put between them."""
    floor_grid = scene.terrain.floor_grid
    grid = scene.neighbours.grid
    dt = scene.time.dt
    query = grid.query()
    for row in range(BATCH_SIZE):
        radius = walks.radius[row] + 2 * (walks.velocity(row) * dt).length()
        broad_phase.query_cells[row] = query.locate(Point(walks.x[row], walks.y[row], 0), radius)
    leaving = _rows_leaving_free_region(broad_phase, walks, batch, query, dt)
    reading_floor = leaving
    for row in SetBits(leaving):
        broad_phase.floor_cells[row] = floor_grid.prefetch_cell(batch.transforms[row].position)
        reading_floor ^= (batch.floors[row].free_region.wall >= 0) << row  # it will most likely slide on along its wall
    geometry = scene.terrain.geometry
    obstacles = geometry.obstacles
    among_obstacles = 0 if obstacles.is_empty() else leaving
    for row in SetBits(among_obstacles):
        prefetch(obstacles.buckets, obstacles.bucket_at(batch.transforms[row].position - geometry.bvh.origin))
    near_others = _rows_near_others(broad_phase, walks.solid, batch, query, grid.prefetch_distance())
    for row in SetBits(reading_floor):
        floor_grid.prefetch_entries(broad_phase.floor_cells[row])
    for row in SetBits(among_obstacles):
        bucket = obstacles.bucket_at(batch.transforms[row].position - geometry.bvh.origin)
        prefetch(obstacles.column_entries, obstacles.buckets[bucket])
    _prefetch_neighbours(broad_phase, near_others | walks.others, batch, grid, dt)
    for row in SetBits(reading_floor):
        floor_grid.prefetch_triangles(broad_phase.floor_cells[row], geometry.triangles)
    broad_phase.unobstructed = walks.walking & ~(leaving | near_others)


@jit
def _rows_leaving_free_region(
    broad_phase: Mut[BroadPhase], walks: WalkBatch, batch: BodyBatch, query: NeighbourQuery, dt: f32
) -> int:
    """The mask of rows that are likely to need the floor grid. The same loop finds the neighbour query's windows."""
    staying = 0
    for row in SetBits(walks.walking):
        broad_phase.windows[row] = query.windows(broad_phase.query_cells[row])
        staying |= batch.floors[row].free_region.contains(walks.velocity(row) * dt) << row
    for row in SetBits(walks.others):
        staying |= batch.floors[row].free_region.contains(batch.movements[row].velocity * dt) << row
    return (walks.walking | walks.others) & ~staying


@jit
def _rows_near_others(
    broad_phase: Mut[BroadPhase], rows: int, batch: BodyBatch, query: NeighbourQuery, prefetch_distance: int
) -> int:
    """Run the neighbour query. Returns the mask of rows that may have another body in their way."""
    near_others = 0
    for row in SetBits(rows):
        batch.prefetch_row(row + BATCH_SIZE)  # this pass has time to spare for these two prefetches
        query.discs.prefetch_row(broad_phase.windows[row].north + prefetch_distance)
        prefetch(query.starts, broad_phase.query_cells[row].slot + prefetch_distance // 2)
        hits = query.hit_mask(broad_phase.query_cells[row], broad_phase.windows[row])
        broad_phase.hit_masks[row] = hits
        near_others |= (hits.bits != 0) << row
    return near_others


@jit
def _prefetch_neighbours(broad_phase: BroadPhase, rows: int, batch: BodyBatch, grid: NeighbourGrid, dt: f32) -> None:
    for row in SetBits(rows):
        body = batch.bodies[row]
        if broad_phase.hit_masks[row].bits > 0:
            prefetch(grid.entries, broad_phase.hit_masks[row].first_row())
        elif body.is_solid():
            radius = body.radius + 2 * batch.movements[row].velocity.length() * dt
            prefetched = 0
            for other in grid.overlapping(batch.transforms[row].position, radius):
                prefetch(grid.entries, other)
                prefetched += 1
                if prefetched == MAX_HALF_PLANES:
                    break
