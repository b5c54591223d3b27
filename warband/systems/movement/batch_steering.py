"""Batch steering: the first pass of the walk fast path, which classifies up to 64 bodies and steers them in SIMD.

Each pass over a batch does one thing to the rows that need it, and a set of rows is a bit mask. So the processor has
few branches to predict, and memory can be prefetched a pass before it is read.
"""

from typing import Annotated

from warband.components.body import Body, Transform
from warband.components.frames import UP, ZERO
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Mode, Movement, RootMotion
from warband.ecs import EMPTY, Array, Entity, Mut, Span, Vec3, f32, f64, jit, struct
from warband.kernel.entry_points import BATCH_SIZE
from warband.kernel.primitives import prefetch
from warband.kernel.simd import SetBits
from warband.systems.movement.acceleration import AccelerationRates, accelerate, acceleration_rates_of, read_stick
from warband.systems.movement.load_and_store import load_mover
from warband.systems.movement.mover_state import CombinedMotion, Mover, Scene

_Column = Annotated[Array[f32], BATCH_SIZE]


@struct
class BodyBatch:
    """The components of up to 64 consecutive bodies."""

    ids: Span[Entity]
    transforms: Span[Mut[Transform]]
    bodies: Span[Mut[Body]]
    movements: Span[Mut[Movement]]
    floors: Span[Mut[Floor]]
    intents: Span[Mut[Intent]]
    root_motions: Span[RootMotion]

    @jit
    def load_row(self, row: int, scene: Scene) -> Mover:
        """Load one upright row that has no root motion. The compiler drops the fields that the caller never reads."""
        me = self.ids[row]
        transform = self.transforms[row]
        body = self.bodies[row]
        movement = self.movements[row]
        return load_mover(
            me, transform, body, movement, self.floors[row], self.intents[row], UP, CombinedMotion(), scene
        )

    @jit
    def prefetch_row(self, row: int) -> None:
        prefetch(self.ids, row)
        prefetch(self.root_motions, row)
        prefetch(self.transforms, row)
        prefetch(self.bodies, row)
        prefetch(self.movements, row)
        prefetch(self.floors, row)
        prefetch(self.intents, row)


@struct
class WalkBatch:
    """The bodies of a batch that only their sticks move, as a structure of arrays."""

    walking: int = 0  # mask of the rows that may take the fast path
    resting: int = 0  # mask of the rows that have nothing left to do
    solid: int = 0  # mask of the `walking` rows that others can block
    others: int = 0  # mask of the rows that move in some other way
    forward: _Column = EMPTY  # the stick
    right: _Column = EMPTY
    yaw: _Column = EMPTY
    top_speed: _Column = EMPTY  # this and the next four are the `AccelerationRates`
    acceleration: _Column = EMPTY
    friction: _Column = EMPTY
    braking: _Column = EMPTY
    braking_friction: _Column = EMPTY
    velocity_x: _Column = EMPTY
    velocity_y: _Column = EMPTY
    radius: _Column = EMPTY
    x: Annotated[Array[f64], BATCH_SIZE] = EMPTY
    y: Annotated[Array[f64], BATCH_SIZE] = EMPTY

    @jit
    def velocity(self, row: int) -> Vec3:
        return Vec3(self.velocity_x[row], self.velocity_y[row], 0)


@jit
def steer_batch(walks: Mut[WalkBatch], batch: BodyBatch, rows: int, scene: Scene) -> None:
    """Classify the rows, and steer those that walk. This writes no component, but for the yaw of a resting body."""
    _classify_rows(walks, batch, rows, scene)
    _accelerate_rows(walks, scene.time.dt)


@jit
def _classify_rows(walks: Mut[WalkBatch], batch: BodyBatch, rows: int, scene: Scene) -> None:
    walking = 0
    resting = 0
    solid = 0
    others = 0
    kinds = scene.table.kinds
    for row in SetBits(rows):
        transform = batch.transforms[row]
        body = batch.bodies[row]
        movement = batch.movements[row]
        tuning = kinds[body.kind]
        velocity = movement.velocity
        intent = batch.intents[row]
        if not _may_take_fast_path(batch, row, tuning.height):
            others |= (movement.mode != Mode.NONE) << row
            prefetch(scene.motions.sources, batch.root_motions[row].latest)
            continue
        forward, right = f32(0), f32(0)
        yaw = transform.yaw
        if movement.steering and body.alive:
            forward, right = intent.forward, intent.right
            yaw = intent.yaw
        if movement.resting and forward == 0 and right == 0 and velocity == ZERO:
            transform.yaw = yaw
            resting |= 1 << row  # it needs no neighbour query: a body that comes near it shortens its own move
            continue
        rates = acceleration_rates_of(
            tuning, tuning.walk_speed * max(movement.speed_scale, 0.0), tuning.ground_friction
        )
        walks.forward[row] = forward
        walks.right[row] = right
        walks.yaw[row] = yaw
        walks.top_speed[row] = rates.top_speed
        walks.acceleration[row] = rates.acceleration
        walks.friction[row] = rates.friction
        walks.braking_friction[row] = rates.braking_friction
        walks.braking[row] = rates.braking
        walks.velocity_x[row] = velocity.x
        walks.velocity_y[row] = velocity.y
        walks.x[row], walks.y[row] = transform.position.x, transform.position.y
        walks.radius[row] = body.radius
        walking |= 1 << row
        solid |= body.is_solid() << row
    walks.walking = walking
    walks.resting = resting
    walks.solid = solid
    walks.others = others


@jit
def _may_take_fast_path(batch: BodyBatch, row: int, full_height: f32) -> bool:
    """Whether the body stands at full height on the fixed level, exactly where this stage left it.

    The fast path never leads into water or a platform's path, so neither needs a test.
    """
    movement = batch.movements[row]
    floor = batch.floors[row]
    return (
        batch.root_motions[row].latest < 0
        and movement.mode == Mode.WALKING
        and movement.last_mode == Mode.WALKING
        and floor.walkable
        and floor.platform < 0
        and batch.bodies[row].height == full_height
        and not batch.intents[row].is_held(Action.CROUCH)
        and batch.transforms[row].position == movement.last_position
    )


@jit
def _accelerate_rows(walks: Mut[WalkBatch], dt: f32) -> None:
    """Accelerate every row, needed or not, so that the loop has a fixed length and vectorises."""
    for row in range(BATCH_SIZE):
        direction, throttle = read_stick(walks.forward[row], walks.right[row], walks.yaw[row])
        rates = AccelerationRates(
            walks.top_speed[row],
            walks.acceleration[row],
            walks.friction[row],
            walks.braking[row],
            walks.braking_friction[row],
        )
        velocity = accelerate(rates, walks.velocity(row), direction, throttle, dt)
        walks.velocity_x[row], walks.velocity_y[row] = velocity.x, velocity.y
