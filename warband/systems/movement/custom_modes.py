"""Custom modes: a user's function that moves a body, with the helpers that the built-in modes use."""

from collections.abc import Callable

from warband.components.body import Body, Transform
from warband.components.frames import UP
from warband.components.intent import Intent
from warband.components.movement import Floor, Gravity, Mode, Movement, RootMotion
from warband.ecs import Entity, Mut, System, f32, jit, local, system
from warband.errors import DefinitionError
from warband.systems.movement.load_and_store import handle_outside_changes, load_mover, store_mover
from warband.systems.movement.main_loop import move_bodies
from warband.systems.movement.mover_state import Mover, Scene
from warband.systems.movement.moving_platforms import move_with_platforms
from warband.systems.movement.neighbour_grid_build import GRID_BUILD_AFTER_MOVEMENT
from warband.systems.movement.root_motion import combine_motions

MAX_CUSTOM_MODES = 256


def custom_mode(number: int) -> Callable[[Callable[[Mover, Scene, f32], None]], System]:
    """Turn `def glide(mover: Mut[Mover], scene: Scene, dt: f32) -> None` into a system for the movement stage.

    It runs for each body whose `Movement.mode` is `custom` and whose `Movement.custom` is this number.
    """
    if isinstance(number, bool) or not isinstance(number, int) or not 0 <= number < MAX_CUSTOM_MODES:
        raise DefinitionError(
            f"A custom mode needs a number from 0 to {MAX_CUSTOM_MODES - 1}, not {number!r}. Write `@custom_mode(0)`."
        )

    def make_system(function: Callable[[Mover, Scene, f32], None]) -> System:
        move = jit(inline=False)(function)

        def run(
            me: Entity,
            transform: Mut[Transform],
            body: Mut[Body],
            movement: Mut[Movement],
            floor: Mut[Floor],
            intent: Intent,
            root_motion: RootMotion,
            gravity: Gravity | None,
            scene: Scene,
        ) -> None:
            if movement.mode != Mode.CUSTOM or movement.custom != number:
                return
            up = UP if gravity is None else gravity.up
            motion = combine_motions(scene.motions, root_motion.latest, up)
            mover = local(load_mover(me, transform, body, movement, floor, intent, up, motion, scene))
            handle_outside_changes(mover, scene, movement)
            if len(scene.terrain.platforms.rows) > 0:
                move_with_platforms(mover, scene)
            move(mover, scene, scene.time.dt)
            store_mover(mover, scene, transform, body, movement, floor)

        run.__name__ = function.__name__
        run.__qualname__ = function.__qualname__
        run.__doc__ = function.__doc__
        return system(after=[move_bodies], before=GRID_BUILD_AFTER_MOVEMENT)(run)

    return make_system
