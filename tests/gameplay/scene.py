"""A scene is a short script and its outcome. It knows only its own axes, which a `Stage` maps to the world's."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from typing import TYPE_CHECKING

from warband.arguments import Floats
from warband.spatial.mesh.builders import build_boxes

if TYPE_CHECKING:
    from tests.gameplay.stage import Actor, Stage

Script = Generator[float, None, dict[str, object]]  # it yields the seconds to wait, and returns what it saw
Box = tuple[tuple[float, float, float], tuple[float, float, float]]

FLOOR: Box = ((-16, -16, -1), (40, 16, 0))


class Needs(Flag):
    """What a scene depends on. A transformation that takes one of these away does not apply to it."""

    NOTHING = 0
    ORDINARY_GRAVITY = auto()  # mounts, water, the navmesh and a new life
    FIXED_GROUND = auto()  # water, still air, obstacles and the navmesh, which do not travel with a platform
    STRAIGHT_FLIGHT = auto()  # what flies over a turntable goes straight on, and so is seen to swerve


class Stance(Flag):
    """The further ways in which the hero, or the others, can play a scene."""

    NONE = 0
    CROUCHED = auto()
    AGAINST_CROUCHERS = auto()
    SWIMMING = auto()
    MOUNTED = auto()
    LOW = CROUCHED | AGAINST_CROUCHERS
    ANY = LOW | SWIMMING | MOUNTED


@dataclass(frozen=True)
class Scene:
    name: str
    script: Callable[["Stage", "Actor"], Script]
    outcome: dict[str, object]  # by the rules. The rest of what the script returns is compared with its plain run
    triangles: Floats
    water: Box | None
    needs: Needs
    stances: Stance


SCENES: list[Scene] = []


def scene(
    *,
    floor: Box = FLOOR,
    boxes: Iterable[Box] = (),
    slope: float | None = None,
    water: Box | None = None,
    needs: Needs = Needs.NOTHING,
    stances: Stance = Stance.NONE,
    **outcome: object,
):
    """Register a script. Its hero starts at the origin, facing +X. With a `slope` the floor rises so much a metre."""
    vertices, faces = build_boxes([floor, *boxes])
    triangles = vertices[faces].astype(float)
    if slope is not None:
        triangles[..., 2] += slope * triangles[..., 0]
    if water is not None:
        needs |= Needs.ORDINARY_GRAVITY | Needs.FIXED_GROUND

    def register(script):
        SCENES.append(Scene(script.__name__, script, outcome, triangles, water, needs, stances))
        return script

    return register
