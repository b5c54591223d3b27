"""A batch is up to 64 bodies that are moved together, in passes that each do one thing to the rows that need it.

A set of rows is a number with a bit for each. So steering runs in SIMD, the processor has few branches to guess, and
memory is asked for a pass before it is read.
"""

from typing import Annotated

from warband.components.body import Body, Transform
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Mode, Movement, RootMotion
from warband.ecs import EMPTY, Array, Entity, Mut, Span, Vec3, f32, f64, jit, struct
from warband.kernel.entries import BATCH
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.systems.movement.handover import take_mover
from warband.systems.movement.mover import STILL, UP, Drive, Mover, Scene
from warband.systems.movement.steering import Grip, grip_of, read_stick, steer_along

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
    """The bodies of a batch that only their sticks move, with a column for each number."""

    going: int = 0  # the rows that may stroll
    resting: int = 0  # the rows that have nothing left to do
    solid: int = 0  # the rows that go, and that others can block
    others: int = 0  # the rows that move in some other way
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
    radius: Numbers = EMPTY
    x: Annotated[Array[f64], BATCH] = EMPTY
    y: Annotated[Array[f64], BATCH] = EMPTY

    @jit
    def velocity(self, row: int) -> Vec3:
        return Vec3(self.speed_x[row], self.speed_y[row], 0)


@jit
def set_out(strolls: Mut[Strolls], batch: Batch, rows: int, scene: Scene) -> None:
    """Sort the rows, and steer those that go. This changes nothing in a row, but for the yaw of one that rests."""
    _gather(strolls, batch, rows, scene)
    _steer(strolls, scene.time.dt)


@jit
def _gather(strolls: Mut[Strolls], batch: Batch, rows: int, scene: Scene) -> None:
    going, resting, solid, others, kinds = 0, 0, 0, 0, scene.table.kinds
    for row in Bits(rows):
        transform, body, movement = batch.transforms[row], batch.bodies[row], batch.movements[row]
        tuning, velocity, intent = kinds[body.kind], movement.velocity, batch.intents[row]
        if not _simply_walks(batch, row, tuning.height):
            others |= (movement.mode != Mode.NONE) << row
            prefetch(scene.motions.sources, batch.roots[row].latest)
            continue
        forward, right, yaw = f32(0), f32(0), transform.yaw
        if movement.steering and body.alive:
            forward, right, yaw = intent.forward, intent.right, intent.yaw
        if movement.resting and forward == 0 and right == 0 and velocity == STILL:
            transform.yaw, resting = yaw, resting | 1 << row  # those that come near it do the giving way
            continue
        grip = grip_of(tuning, tuning.walk_speed * max(movement.speed_scale, 0.0), tuning.ground_friction)
        strolls.forward[row], strolls.right[row], strolls.yaw[row] = forward, right, yaw
        strolls.top_speed[row], strolls.acceleration[row] = grip.top_speed, grip.acceleration
        strolls.friction[row], strolls.braking_friction[row] = grip.friction, grip.braking_friction
        strolls.braking[row], strolls.speed_x[row], strolls.speed_y[row] = grip.braking, velocity.x, velocity.y
        strolls.x[row], strolls.y[row], strolls.radius[row] = transform.position.x, transform.position.y, body.radius
        going, solid = going | 1 << row, solid | body.is_solid() << row
    strolls.going, strolls.resting, strolls.solid, strolls.others = going, resting, solid, others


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
