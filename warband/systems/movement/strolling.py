"""Strolling is `walk` for upright bodies that only their sticks move, wherever a short cut will do.

Nearly all moves are of this sort, so they are prepared a batch at a time, in passes that each do one thing to the rows
that need it. A set of rows is a number with a bit for each. Steering then runs in SIMD, the processor has few branches
to guess, and the level's memory is asked for a pass before it is read.
"""

import math
from typing import Annotated

from warband.components.body import Blocking, Body, Transform
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Mode, Movement, RootMotion
from warband.ecs import EMPTY, Array, Entity, Mut, Span, Vec3, copy, f32, jit, local, struct
from warband.kernel.entries import BATCH
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.spatial.discs import UNSURE, Glance
from warband.spatial.floor_fence import Fence
from warband.spatial.floor_walk import LONGEST_STRIDE
from warband.systems.movement.blocking import among_bodies, keep_apart
from warband.systems.movement.handover import report_travel, take_mover
from warband.systems.movement.mover import STILL, UP, Drive, Mover, Scene
from warband.systems.movement.steering import Grip, grip_of, kept, read_stick, steer_along
from warband.systems.movement.walking import stride_by_cell, trace_short_cut, walker_of

Numbers = Annotated[Array[f32], BATCH]


@struct
class Batch:
    ids: Span[Entity]
    transforms: Span[Mut[Transform]]
    bodies: Span[Mut[Body]]
    movements: Span[Mut[Movement]]
    floors: Span[Mut[Floor]]
    intents: Span[Mut[Intent]]
    roots: Span[RootMotion]

    @jit
    def mover(self, row: int, scene: Scene) -> Mover:
        """Only the parts that the caller reads are ever made."""
        me, transform, body, movement = self.ids[row], self.transforms[row], self.bodies[row], self.movements[row]
        return take_mover(me, transform, body, movement, self.floors[row], self.intents[row], UP, Drive(), scene)

    @jit
    def ask_for(self, row: int) -> None:
        prefetch(self.transforms, row)
        prefetch(self.bodies, row)
        prefetch(self.movements, row)
        prefetch(self.floors, row)
        prefetch(self.intents, row)


@struct
class Strolls:
    going: int = 0  # the rows that may stroll
    resting: int = 0  # the rows that have nothing left to do
    forward: Numbers = EMPTY  # the stick
    right: Numbers = EMPTY
    yaw: Numbers = EMPTY
    top_speed: Numbers = EMPTY  # the grip
    acceleration: Numbers = EMPTY
    friction: Numbers = EMPTY
    braking: Numbers = EMPTY
    braking_friction: Numbers = EMPTY
    speed_x: Numbers = EMPTY  # the velocity
    speed_y: Numbers = EMPTY
    glances: Annotated[Array[Glance], BATCH] = EMPTY

    @jit
    def velocity(self, row: int) -> Vec3:
        return Vec3(self.speed_x[row], self.speed_y[row], 0)


@jit
def prepare_strolls(strolls: Mut[Strolls], batch: Batch, rows: int, scene: Scene) -> None:
    """This changes nothing in a row, but for the yaw of one that rests."""
    leaving = _gather(strolls, batch, rows, scene)
    _ask_for_level(batch, leaving, scene, 0)
    _steer(strolls, scene.time.dt)
    _ask_for_level(batch, leaving, scene, 1)
    _look_round(strolls, batch, scene)
    _ask_for_level(batch, leaving, scene, 2)


@jit
def _gather(strolls: Mut[Strolls], batch: Batch, rows: int, scene: Scene) -> int:
    """Gives the rows that are likely to need a look at the level."""
    going, resting, staying, kinds, dt = 0, 0, 0, scene.table.kinds, scene.time.dt
    for row in Bits(rows):
        body, movement, intent = batch.bodies[row], batch.movements[row], batch.intents[row]
        tuning, velocity = kinds[body.kind], movement.velocity
        if not _simply_walks(batch, row, tuning.height):
            prefetch(scene.motions.sources, batch.roots[row].latest)
            continue
        forward, right, yaw = f32(0), f32(0), batch.transforms[row].yaw
        if movement.steering and body.alive:
            forward, right, yaw = intent.forward, intent.right, intent.yaw
        if movement.resting and forward == 0 and right == 0 and velocity == STILL:
            batch.transforms[row].yaw, resting = yaw, resting | 1 << row  # those that come near it do the giving way
            continue
        grip = grip_of(tuning, tuning.walk_speed * max(movement.speed_scale, 0.0), tuning.ground_friction)
        strolls.forward[row], strolls.right[row], strolls.yaw[row] = forward, right, yaw
        strolls.top_speed[row], strolls.acceleration[row] = grip.top_speed, grip.acceleration
        strolls.friction[row], strolls.braking_friction[row] = grip.friction, grip.braking_friction
        strolls.braking[row], strolls.speed_x[row], strolls.speed_y[row] = grip.braking, velocity.x, velocity.y
        going, staying = going | 1 << row, staying | batch.floors[row].clearing.holds(velocity * dt) << row
    strolls.going, strolls.resting = going, resting
    return rows & ~(staying | resting)


@jit
def _simply_walks(batch: Batch, row: int, full_height: f32) -> bool:
    """Whether it stands at full height on the fixed level, just where this stage left it.

    No short cut leads into water or a platform's way, so neither needs a look.
    """
    movement, floor = batch.movements[row], batch.floors[row]
    return (
        batch.roots[row].latest < 0
        and movement.mode == Mode.WALKING
        and movement.last_mode == Mode.WALKING
        and floor.walkable
        and floor.platform < 0
        and batch.bodies[row].height == full_height
        and not batch.intents[row].is_held(Action.CROUCH)
        and batch.transforms[row].position == movement.last_position
    )


@jit
def _steer(s: Mut[Strolls], dt: f32) -> None:
    """Every row, needed or not, so that the loop has a fixed length and no gaps."""
    for row in range(BATCH):
        way, push = read_stick(s.forward[row], s.right[row], s.yaw[row])
        grip = Grip(s.top_speed[row], s.acceleration[row], s.friction[row], s.braking[row], s.braking_friction[row])
        velocity = steer_along(grip, s.velocity(row), way, push, dt)
        s.speed_x[row], s.speed_y[row] = velocity.x, velocity.y


@jit
def _ask_for_level(batch: Batch, rows: int, scene: Scene, depth: int) -> None:
    for row in Bits(rows):
        scene.terrain.floors.ask_for(scene.terrain.geometry.triangles, batch.transforms[row].position, depth)


@jit
def _look_round(strolls: Mut[Strolls], batch: Batch, scene: Scene) -> None:
    grid, lookout, dt = scene.neighbours.grid, scene.neighbours.grid.lookout(), scene.time.dt
    ahead, in_company = grid.rows_ahead(), 0
    for row in Bits(strolls.going):
        batch.ask_for(row + BATCH)  # this pass has time to spare for it
        body, x, y = batch.bodies[row], strolls.speed_x[row] * dt, strolls.speed_y[row] * dt
        glance = Glance(0, 0, 0)
        if body.alive and body.blocking != Blocking.NOBODY:
            glance = lookout.glance(batch.transforms[row].position, body.radius + 2 * math.sqrt(x * x + y * y))
            lookout.discs.ask_for(glance.north + ahead)
        strolls.glances[row], in_company = glance, in_company | (glance.bits > 0) << row
    for row in Bits(in_company):
        glance = copy(strolls.glances[row])
        prefetch(grid.entries, glance.first())


@jit
def stroll(strolls: Strolls, batch: Batch, row: int, scene: Scene) -> bool:
    """False, with the row unchanged, if no short cut will do."""
    transform, body, movement, floor = batch.transforms[row], batch.bodies[row], batch.movements[row], batch.floors[row]
    velocity, start, dt = strolls.velocity(row), transform.position, scene.time.dt
    wanted, squeezed, wall = velocity * dt, False, Fence()
    move = wanted
    if strolls.glances[row].bits != 0 or not floor.clearing.holds(wanted):
        if strolls.glances[row].bits == UNSURE:
            move, squeezed = _give_room_in_full(batch, row, scene, wanted)
        elif strolls.glances[row].bits != 0:
            mover = local(batch.mover(row, scene))
            move, squeezed = keep_apart(mover, scene, copy(strolls.glances[row]), wanted, dt), mover.squeezed
        if not max(wanted.length_squared(), move.length_squared()) <= (LONGEST_STRIDE * body.radius) ** 2:
            return False
        if floor.clearing.holds(move):
            move = floor.cross(move)
        else:
            known, move, wall = stride_by_cell(scene.terrain, floor, walker_of(batch.mover(row, scene), floor), move)
            if not known:
                return False
        velocity = kept(velocity, wanted, move.flat(), dt)
    else:
        move = floor.cross(move)
    if movement.traced:
        trace_short_cut(scene, batch.ids[row], start, move, wall)
    end = start + move
    transform.position, transform.yaw = end, strolls.yaw[row]
    movement.last_position, movement.velocity, movement.resting = end, velocity, False
    fell_out = report_travel(scene, batch.ids[row], body, start, end, body.height, UP)
    if velocity == STILL and strolls.forward[row] == 0 and strolls.right[row] == 0:
        movement.resting = not (squeezed or fell_out)
    return True


@jit(inline=False)
def _give_room_in_full(batch: Batch, row: int, scene: Scene, wanted: Vec3) -> tuple[Vec3, bool]:
    mover = local(batch.mover(row, scene))
    return among_bodies(mover, scene, wanted, scene.time.dt), mover.squeezed
