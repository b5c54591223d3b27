"""A move of a search, which slides along what it meets as the body would."""

from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Vec3, jit, struct
from warband.systems.movement.ground_probe import is_on_face
from warband.systems.navigation.off_mesh.probes import ProbeParams, sweep
from warband.systems.navigation.off_mesh.walking import SKIN

_MAX_SLIDES = 7
_MIN_SLIDE = 0.15  # the sine of the least angle to a surface's normal at which a move slides along it


@struct
class Slide:
    """The points at which a move turned, and last where it ended. It may begin with one."""

    points: Annotated[Array[Vec3], _MAX_SLIDES + 1] = EMPTY
    count: int = 0
    is_blocked: bool = False  # it has met something
    is_tight: bool = False  # it has met an edge or a crease


@jit(inline=False)
def collide_and_slide(start: Vec3, target: Vec3, axis: Vec3, slide: Mut[Slide], params: ProbeParams) -> None:
    """Move the body until it is as far along the axis as the target. Its round ends lead it into an opening."""
    here = start
    move = target - start
    longest_slide = 0.75 * move.length()
    last_normal = Vec3(0, 0, 0)
    for attempt in range(_MAX_SLIDES):
        hit = sweep(here, move, params)
        if hit.depth > 0:
            slide.count -= slide.count > 0 and slide.points[max(slide.count - 1, 0)] == here
            return
        here += move * hit.fraction + hit.normal * (0.25 * SKIN)
        slide.is_blocked |= hit.found
        if move.length() * hit.fraction > 2 * SKIN:
            slide.points[slide.count] = here
            slide.count += 1
        left = (target - here).dot(axis)
        slide.is_tight |= hit.found and not is_on_face(hit)
        move = target - here - hit.normal * (target - here).dot(hit.normal)
        if attempt == 0 and hit.found and (move - axis * move.dot(axis)).length() > 0.1 * longest_slide:
            last_normal = hit.normal
            continue  # first it gets in line with the target, so that the moves at a wall are evenly spread
        along = axis - hit.normal * min(axis.dot(hit.normal), 0.0)
        if hit.found and along.dot(last_normal) < 0:
            crease = hit.normal.cross(last_normal).normalized()
            along = crease * crease.dot(axis)
            slide.is_tight |= along.length() >= _MIN_SLIDE
        if left < 4 * SKIN or along.length() < _MIN_SLIDE:
            return
        move = along.normalized() * (min(left / along.length(), longest_slide) if hit.found else left)
        last_normal = hit.normal
