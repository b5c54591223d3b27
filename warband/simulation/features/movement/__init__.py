"""The movement feature: characters walk, fall, swim and fly, colliding with the level and other bodies."""

from weakref import WeakKeyDictionary

import numpy as np

from warband.arguments import Floats
from warband.components.movement import (
    Crushed,
    EnteredVolume,
    FellOut,
    Floor,
    Gravity,
    InheritedVelocity,
    Landed,
    LeftVolume,
    ModeChanged,
    MotionSources,
    Movement,
    Placed,
    RootMotion,
    Traced,
)
from warband.components.terrain import Terrain
from warband.content import KINDS, Kind
from warband.content.movement import MOVEMENT, compile_movement, movement_settings_of
from warband.ecs import Point, Time, World
from warband.errors import InvariantError
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.features.movement.frames import fill_frames
from warband.simulation.features.obstacles.queries import current_terrain
from warband.simulation.sharing import Chain, Sharing
from warband.spatial import Level, VolumeKind
from warband.spatial.floor.bake import bake_floor_grid
from warband.spatial.floor.free_region import FreeRegion
from warband.spatial.solids import build_solid_table
from warband.systems.movement.free_place import move_all_out_of_solids
from warband.systems.order import systems_of

MAX_BAKED_RADIUS = 1.2  # metres. A wider body always sweeps, so that it cannot bloat the cells of all the others

_TERRAINS: WeakKeyDictionary[Level, dict[float, Terrain]] = (
    WeakKeyDictionary()
)  # simulations of a level share its bakes


def build_terrain(level: Level, max_radius: float) -> Terrain:
    """The level's `Terrain`, with a floor grid for the fast paths of bodies up to this radius."""
    platforms = level.platform_table
    excluded = [(row["low"], row["high"]) for row in np.asarray(platforms.rows)]
    excluded += [(volume.low, volume.high) for volume in level.volumes if volume.kind == VolumeKind.WATER]
    floors = bake_floor_grid(level.geometry, level.bounds, max_radius, np.array(excluded, float).reshape(-1, 2, 3))
    anchor = Point(*level.recovery_anchor)
    solids = build_solid_table(level.geometry, level._orientation, level.bounds)
    return Terrain(level.geometry, floors, level.volume_table, platforms, level.kill_height, anchor, solids)


def places_outside_solids(world: World, kind: Kind, places: Floats) -> Floats:
    """A copy of the places for a batch of this kind, with those that are in solid rock moved out of it."""
    feet = np.array(places, order="C")
    move_all_out_of_solids(current_terrain(world), world.resource(Time).seconds, kind.radius, kind.height, feet)
    return feet


def _resources(context: Context) -> list[object]:
    radii = [kind.radius for kind in context.content[KINDS].values() if kind.radius <= MAX_BAKED_RADIUS]
    radius = max(radii, default=0.0)  # a reload changes no body's size
    terrains = _TERRAINS.setdefault(context.level, {})
    if radius not in terrains:
        terrains[radius] = build_terrain(context.level, radius)
    return [terrains[radius], MotionSources()]


def _components(context: Context, spawn: Spawn) -> list[object]:
    always = [Movement(air_control=movement_settings_of(spawn.kind).air_control), Floor(), RootMotion()]
    return [*always, InheritedVelocity()] if context.level.platforms else always


def _started(context: Context) -> None:
    """The bodies of an older save may lack the component that platforms call for."""
    if context.level.platforms:
        for ids in [ids.copy() for ids, _ in context.world.query(Movement, without=[InheritedVelocity])]:
            context.world.add(ids, InheritedVelocity())


def _reloaded(context: Context) -> None:
    """Forces a ground probe on the next tick: cached floor data holds only for the old numbers."""
    for ids, movements in context.world.query(Movement, having=[Floor]):
        movements["resting"] = False
        context.world.write(ids, Floor, free_region=FreeRegion())


def _validate(context: Context) -> None:
    owners = np.asarray(context.world.resource(MotionSources).sources)["request"]["who"]
    for ids, movement, root_motion in context.world.query(Movement, RootMotion):
        if not (finite := np.isfinite(movement["velocity"]).all(axis=1)).all():
            raise InvariantError(f"The velocity of entity {ids[~finite][0]} is not finite.")
        driven = root_motion["latest"] >= 0
        rows = root_motion["latest"][driven]
        if (rows >= len(owners)).any() or (owners[rows] != ids[driven]).any():
            raise InvariantError("A body's RootMotion does not lead to a source of its own. Use StartMotion.")


MOVEMENT_FEATURE = Feature(
    "movement",
    systems=systems_of("movement"),
    sections=[MOVEMENT],
    tables=lambda context: [compile_movement(context.content)],
    started=_started,
    reloaded=_reloaded,
    resources=_resources,
    components=_components,
    events={
        "mode_changed": ModeChanged,
        "landed": Landed,
        "placed": Placed,
        "crushed": Crushed,
        "fell_out": FellOut,
        "entered_volume": EnteredVolume,
        "left_volume": LeftVolume,
        "trace": Traced,
    },
    prepare=[fill_frames.prepare, move_all_out_of_solids.prepare],
    validate=_validate,
    sharing=Sharing(
        shown={Movement: ["mode", "custom"], Gravity: ()},
        unjudged=[Floor],
        chains=[Chain(MotionSources, "sources", RootMotion, "latest", "earlier", backwards=True)],
        predicted=[Landed],
        private=[ModeChanged, EnteredVolume, LeftVolume, Traced],
    ),
)
