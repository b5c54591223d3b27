"""The neighbour grid build: a counting sort of all bodies into `Neighbours`, before the input stage and after movement.

Each body writes only its own slots, so only the counting runs on one thread.
"""

from warband.components.body import Body, Transform
from warband.components.frames import UP, ZERO, BodyFrame, lean_of
from warband.components.movement import Floor, Gravity, InheritedVelocity, Mode, Movement
from warband.components.neighbours import Neighbours
from warband.ecs import Entity, Mut, Span, System, code_of, copy, f32, jit, system, u8
from warband.ecs.declarations import Ordinal
from warband.kernel.entry_points import BATCH_SIZE
from warband.kernel.primitives import cold_path, prefetch, writable
from warband.spatial import Capsule, Neighbour
from warband.spatial.neighbours.grid import quantise_speed
from warband.systems.movement.body_frames import FrameAccess, find_frame


@jit
def _max_of(numbers: Span[f32]) -> f32:
    largest = f32(0)
    for number in numbers:
        if number > largest:  # a rare branch, unlike `max`, makes no iteration wait for the one before
            cold_path()
            largest = number
    return largest


def _make_grid_build(when: str, has_moved: bool) -> list[System]:
    """The systems of one build, with `when` added to their names."""

    def count_bodies(transforms: Span[Transform], bodies: Span[Body], neighbours: Mut[Neighbours]) -> None:
        neighbours.body_count += len(bodies)

    def resize_grid(neighbours: Mut[Neighbours]) -> None:
        neighbours.grid.reset(neighbours.body_count)
        neighbours.radii.set_length(neighbours.body_count)
        neighbours.body_count = 0
        neighbours.frames.clear()

    def add_platform_frames(
        me: Entity,
        transform: Transform,
        body: Body,
        movement: Movement,
        floor: Floor,
        inherited: InheritedVelocity,
        gravity: Gravity | None,
        access: FrameAccess,
        neighbours: Mut[Neighbours],
    ) -> None:
        capsule = Capsule(transform.position, body.radius, body.height, UP if gravity is None else gravity.up)
        frame = find_frame(access, me, capsule, body.kind, movement, floor, inherited.value, has_moved)
        if frame.up.z != 1 or frame.velocity != ZERO or frame.drift != ZERO or frame.turn != 0:
            neighbours.frames.add(frame, body.height)

    def add_tilted_frames(
        me: Entity, body: Body, gravity: Gravity, inherited: InheritedVelocity | None, neighbours: Mut[Neighbours]
    ) -> None:
        if inherited is None and gravity.up.z != 1:
            neighbours.frames.add(BodyFrame(me, gravity.up), body.height)

    def hash_bodies(first: Ordinal, transforms: Span[Transform], bodies: Span[Body], neighbours: Neighbours) -> None:
        cell_hash = copy(neighbours.grid.spatial_hash.cell_hash)
        end = first + len(bodies)
        slots = writable(neighbours.grid.spatial_hash.slots[first:end])
        radii = writable(neighbours.radii[first:end])
        for row in range(0, BATCH_SIZE, 2):  # a cache line at a time
            prefetch(transforms, row + 2 * BATCH_SIZE)
            prefetch(bodies, row + 2 * BATCH_SIZE)
        for row in range(len(bodies)):
            slots[row] = cell_hash.slot_of(transforms[row].position)
            radii[row] = bodies[row].radius

    def sort_bodies(neighbours: Mut[Neighbours]) -> None:
        neighbours.grid.spatial_hash.sort()
        neighbours.grid.max_radius = _max_of(neighbours.radii.items)
        frames = neighbours.frames
        if not frames.is_empty():
            frames.build()
            neighbours.grid.max_radius += frames.max_lean + frames.max_drift

    def fill_grid(
        first: Ordinal,
        ids: Span[Entity],
        transforms: Span[Transform],
        bodies: Span[Body],
        movements: Span[Movement] | None,
        neighbours: Neighbours,
    ) -> None:
        writer = neighbours.grid.writer()
        spatial_hash = neighbours.grid.spatial_hash
        for row in range(len(ids)):
            writer.prefetch_row(spatial_hash.look_ahead(first + row, BATCH_SIZE))
            prefetch(ids, row + BATCH_SIZE)
            prefetch(transforms, row + BATCH_SIZE)
            prefetch(bodies, row + BATCH_SIZE)
            body = bodies[row]
            x, y = 0, 0
            if movements is not None and not has_moved:  # only avoidance reads them, in the input stage
                prefetch(movements, row + BATCH_SIZE)
                x, y = quantise_speed(movements[row].velocity.x), quantise_speed(movements[row].velocity.y)
            position = transforms[row].position
            blocking = u8(code_of(body.blocking))
            entry = Neighbour(ids[row], position, body.radius, body.height, body.team, body.alive, blocking, x, y)
            writer.put(spatial_hash.row_of(first + row), entry, body.is_solid())
        for row in range(0 if neighbours.frames.is_empty() else len(ids)):
            frame = neighbours.frames.of(ids[row])
            grid_row = spatial_hash.row_of(first + row)
            writer.radius[grid_row] += lean_of(frame.up) * bodies[row].height + frame.drift.length()
            if has_moved and movements is not None and movements[row].mode == Mode.NONE:
                writer.entries[grid_row].position += frame.drift  # a rider is put on its seat only in a later stage

    steps = count_bodies, resize_grid, add_platform_frames, add_tilted_frames, hash_bodies, sort_bodies, fill_grid
    for step in steps:
        step.__qualname__ = f"{step.__name__}_{when}"
    return [system(step) for step in steps]


GRID_BUILD_BEFORE_INPUT = _make_grid_build("before_input", has_moved=False)
# What a remote player sees has to stand as the tick ends too, before anything is searched for.
GRID_BUILD_AFTER_MOVEMENT = _make_grid_build("after_movement", has_moved=True)
