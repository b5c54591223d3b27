"""The bodies' frames for queries between ticks, when the simulation's own table may be stale."""

import numpy as np

from warband.components.body import Body
from warband.components.frames import BodyFrame, FrameTable
from warband.components.movement import Gravity
from warband.ecs import Entity, Mut, Span, World, local, native


@native
def fill_frames(ids: Span[Entity], bodies: Span[Body], gravities: Span[Gravity], frames: Mut[FrameTable]) -> None:
    for row in range(len(ids)):
        frames.add(BodyFrame(ids[row], gravities[row].up), bodies[row].height)
    frames.build()


def read_frames(world: World) -> FrameTable:
    """Every body's up. The motion of platforms is left out."""
    frames = local(FrameTable())
    ids = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in world.query(Gravity, having=[Body]))])
    if len(ids):
        fill_frames(ids, world.read(ids, Body), world.read(ids, Gravity), frames)
    return frames
