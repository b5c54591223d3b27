"""What can be foreseen of a batch: who is near whom, and who will leave its clearing.

It also asks for the memory that the moves will read. A read from main memory takes as long as a dozen plain moves.
"""

from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Point, f32, i32, jit, struct
from warband.kernel.entries import BATCH
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.spatial import NeighbourGrid
from warband.spatial.discs import Aim, Glance, Lookout, Windows
from warband.systems.movement.batch import Batch, Strolls
from warband.systems.movement.blocking import MOST_FENCES
from warband.systems.movement.mover import Scene


@struct
class Foresight:
    plain: int = 0  # the rows that go, stay in their clearings, and meet nobody
    cells: Annotated[Array[i32], BATCH] = EMPTY
    aims: Annotated[Array[Aim], BATCH] = EMPTY
    windows: Annotated[Array[Windows], BATCH] = EMPTY
    glances: Annotated[Array[Glance], BATCH] = EMPTY


@jit
def foresee(foresight: Mut[Foresight], strolls: Strolls, batch: Batch, scene: Scene) -> None:
    floors, grid, dt = scene.terrain.floors, scene.neighbours.grid, scene.time.dt
    lookout = grid.lookout()
    for row in range(BATCH):
        reach = strolls.radius[row] + 2 * (strolls.velocity(row) * dt).length()
        foresight.aims[row] = lookout.aim(Point(strolls.x[row], strolls.y[row], 0), reach)
    leaving = _look_ahead(foresight, strolls, batch, lookout, dt)
    asking = leaving
    for row in Bits(leaving):
        foresight.cells[row] = floors.ask_for_cell(batch.transforms[row].position)
        asking ^= (batch.floors[row].clearing.wall >= 0) << row  # it will most likely slide on
    in_company = _look_round(foresight, strolls.solid, batch, lookout, grid.rows_ahead())
    for row in Bits(asking):
        floors.ask_for_facets(foresight.cells[row])
    _ask_for_company(foresight, in_company | strolls.others, batch, grid, dt)
    for row in Bits(asking):
        floors.ask_for_triangles(foresight.cells[row], scene.terrain.geometry.triangles)
    foresight.plain = strolls.going & ~(leaving | in_company)


@jit
def _look_ahead(foresight: Mut[Foresight], strolls: Strolls, batch: Batch, lookout: Lookout, dt: f32) -> int:
    """Gives the rows that are likely to need a look at the level."""
    staying = 0
    for row in Bits(strolls.going):
        foresight.windows[row] = lookout.windows(foresight.aims[row])
        staying |= batch.floors[row].clearing.holds(strolls.velocity(row) * dt) << row
    for row in Bits(strolls.others):
        staying |= batch.floors[row].clearing.holds(batch.movements[row].velocity * dt) << row
    return (strolls.going | strolls.others) & ~staying


@jit
def _look_round(foresight: Mut[Foresight], rows: int, batch: Batch, lookout: Lookout, rows_ahead: int) -> int:
    """Gives the rows that may have another body in their way."""
    in_company = 0
    for row in Bits(rows):
        batch.ask_for(row + BATCH)  # this pass has time to spare for these two
        lookout.discs.ask_for(foresight.windows[row].north + rows_ahead)
        glance = foresight.glances[row] = lookout.glance(foresight.aims[row], foresight.windows[row])
        in_company |= (glance.bits != 0) << row
    return in_company


@jit
def _ask_for_company(foresight: Foresight, rows: int, batch: Batch, grid: NeighbourGrid, dt: f32) -> None:
    for row in Bits(rows):
        body = batch.bodies[row]
        if foresight.glances[row].bits > 0:
            prefetch(grid.entries, foresight.glances[row].first())
        elif body.is_solid():
            reach, asked = body.radius + 2 * batch.movements[row].velocity.length() * dt, 0
            for other in grid.touching(batch.transforms[row].position, reach):
                prefetch(grid.entries, other)
                asked += 1
                if asked == MOST_FENCES:
                    break
