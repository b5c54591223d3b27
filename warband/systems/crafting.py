"""Crafting: a recipe is checked and made in one step, so that it takes nothing unless it makes everything."""

from warband.components.body import Body, Transform
from warband.components.crafting import Craft, Crafted, CraftRefusal, Station, StationGrid
from warband.components.items import Inventory
from warband.components.tags import TagLookup, TagSet
from warband.components.terrain import Terrain
from warband.content.crafting.table import CraftingTable, RecipeRule
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Lookup, Mut, Reader, Time, Writer, assign, bundle, copy, jit, local, system
from warband.spatial import Neighbour
from warband.systems.obstacles.settling import SettleAccess, settle_item
from warband.systems.obstacles.waking import has_level_changed
from warband.systems.platform_riding import carry_item, has_platforms


@system
def add_stations_to_grid(me: Entity, station: Station, requests: Reader[Craft], station_grid: Mut[StationGrid]) -> None:
    if len(requests) > 0:
        station_grid.grid.add(Neighbour(me, station.position))


@system(when=has_platforms)
def carry_stations(station: Mut[Station], terrain: Terrain, time: Time) -> None:
    station.position, station.rides = carry_item(terrain, station.position, station.rides, time)


@system(when=has_level_changed)
def settle_stations(me: Entity, station: Mut[Station], access: SettleAccess) -> None:
    station.position = settle_item(me, station.position, access)


@bundle
class CraftParams:
    table: CraftingTable
    station_grid: Mut[StationGrid]
    stations: Lookup[Station]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    tags: TagLookup
    inventories: Lookup[Mut[Inventory]]


@system
def craft(requests: Reader[Craft], params: CraftParams, results: Writer[Crafted]) -> None:
    if len(requests) == 0:
        return
    params.station_grid.grid.build()
    params.station_grid.grid.clear()
    for request in requests:
        reason = _craft(params, request.who, params.table.recipes[request.recipe])
        results.send(Crafted(request.who, request.recipe, reason))


@jit
def _craft(params: CraftParams, who: Entity, recipe: RecipeRule) -> CraftRefusal:
    if who not in params.tags or not params.bodies[who].alive:
        return CraftRefusal.DEAD
    if not (
        _has_required_tag(params.tags[who], recipe.tag) and _has_required_tag(params.tags[who], recipe.station_tag)
    ):
        return CraftRefusal.MISSING_TAG
    if recipe.station != NO_INDEX and not _is_at_station(params, who, recipe):
        return CraftRefusal.STATION
    if who not in params.inventories:
        return CraftRefusal.INGREDIENTS
    trial = local(copy(params.inventories[who]))
    for needed in params.table.amounts[recipe.needs.first : recipe.needs.end]:
        if trial.add(needed.item, -needed.count) != -needed.count:
            return CraftRefusal.INGREDIENTS
    for made in params.table.amounts[recipe.makes.first : recipe.makes.end]:
        if trial.add(made.item, made.count) != made.count:
            return CraftRefusal.FULL
    assign(params.inventories[who], trial)
    return CraftRefusal.NONE


@jit
def _has_required_tag(tags: TagSet, required: int) -> bool:
    return required == NO_INDEX or tags.has(required)


@jit
def _is_at_station(params: CraftParams, who: Entity, recipe: RecipeRule) -> bool:
    feet = params.transforms[who].position
    for near in params.station_grid.grid.near(feet, recipe.reach):
        if params.stations[near.entity].station == recipe.station and (near.position - feet).length() <= recipe.reach:
            return True
    return False
