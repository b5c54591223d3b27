"""Crafting, all or nothing."""

from warband.components.body import Body, Transform
from warband.components.crafting import Craft, Crafted, CraftRefusal, Station, Workshops
from warband.components.items import Inventory
from warband.components.tags import TagLookup, TagSet
from warband.content.crafting import CraftingTable, RecipeRule
from warband.content.rulebook import NONE
from warband.ecs import Entity, Lookup, Mut, Reader, Writer, assign, bundle, copy, jit, local, system
from warband.spatial import Neighbour


@system
def list_stations(me: Entity, station: Station, requests: Reader[Craft], workshops: Mut[Workshops]) -> None:
    if len(requests) > 0:
        workshops.grid.add(Neighbour(me, station.position))


@bundle
class Crafters:
    table: CraftingTable
    workshops: Mut[Workshops]
    stations: Lookup[Station]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    tags: TagLookup
    inventories: Lookup[Mut[Inventory]]


@system
def craft(requests: Reader[Craft], crafters: Crafters, answers: Writer[Crafted]) -> None:
    if len(requests) == 0:
        return
    crafters.workshops.grid.build()
    crafters.workshops.grid.clear()
    for request in requests:
        reason = _craft(crafters, request.who, crafters.table.recipes[request.recipe])
        answers.send(Crafted(request.who, request.recipe, reason))


@jit
def _craft(crafters: Crafters, who: Entity, recipe: RecipeRule) -> CraftRefusal:
    if who not in crafters.tags or not crafters.bodies[who].alive:
        return CraftRefusal.DEAD
    if not (_allows(crafters.tags[who], recipe.tag) and _allows(crafters.tags[who], recipe.station_tag)):
        return CraftRefusal.MISSING_TAG
    if recipe.station != NONE and not _is_at_station(crafters, who, recipe):
        return CraftRefusal.STATION
    if who not in crafters.inventories:
        return CraftRefusal.INGREDIENTS
    trial = local(copy(crafters.inventories[who]))
    for needed in crafters.table.amounts[recipe.needs.first : recipe.needs.end]:
        if trial.add(needed.item, -needed.count) != -needed.count:
            return CraftRefusal.INGREDIENTS
    for made in crafters.table.amounts[recipe.makes.first : recipe.makes.end]:
        if trial.add(made.item, made.count) != made.count:
            return CraftRefusal.FULL
    assign(crafters.inventories[who], trial)
    return CraftRefusal.NONE


@jit
def _allows(tags: TagSet, required: int) -> bool:
    return required == NONE or tags.has(required)


@jit
def _is_at_station(crafters: Crafters, who: Entity, recipe: RecipeRule) -> bool:
    feet = crafters.transforms[who].position
    for near in crafters.workshops.grid.near(feet, recipe.reach):
        if crafters.stations[near.entity].station == recipe.station and (near.position - feet).length() <= recipe.reach:
            return True
    return False
