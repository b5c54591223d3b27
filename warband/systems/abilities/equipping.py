"""Putting ability sets on and taking them off: one at a time, or all of a kind's at spawn and respawn."""

from warband.components.abilities import MAX_WORN, Equip, Equipped, Unequipped
from warband.components.attributes import EVERY_ATTRIBUTE
from warband.components.effects import ApplyEffect
from warband.components.life import Life, Respawn, Respawned, Spawned
from warband.components.movement import Place
from warband.content.attributes import LARGEST
from warband.content.rulebook import NONE
from warband.ecs import Entity, Lookup, Writer, assign, bundle, jit, system
from warband.systems.effects.applying import apply_effect
from warband.systems.effects.runtime import Runtime, end, end_tagged
from warband.systems.effects.settling import settle


@bundle
class Wardrobe:
    runtime: Runtime
    equipped: Writer[Equipped]
    unequipped: Writer[Unequipped]


@system
def change_equipment(request: Equip, wardrobe: Wardrobe) -> None:
    runtime, who = wardrobe.runtime, request.who
    if who not in runtime.ledgers:
        return
    loadout = runtime.loadouts[who]
    slot = runtime.rules.sets[request.equipment].slot if request.worn else NONE
    for position in range(1, loadout.count):
        item = loadout.slots[position]
        if item == request.equipment or (slot != NONE and runtime.rules.sets[item].slot == slot):
            _take_off(wardrobe, who, position)
            break
    if request.worn:
        if loadout.count == MAX_WORN:
            _take_off(wardrobe, who, 1)
        loadout.slots[loadout.count] = request.equipment
        loadout.count += 1
        wardrobe.equipped.send(Equipped(who, request.equipment))
    _settle_all(runtime, who)
    if request.worn:
        _start_wearing(runtime, who, loadout.count - 1)


@system
def outfit(spawned: Spawned, runtime: Runtime) -> None:
    if spawned.who in runtime.ledgers:
        _start_wearing(runtime, spawned.who, 0)


@system
def respawn(
    request: Respawn, wardrobe: Wardrobe, lives: Lookup[Life], places: Writer[Place], respawns: Writer[Respawned]
) -> None:
    """This comes before the movement stage, so that the body is in its place by the end of the same tick."""
    if request.who not in lives:
        return
    _renew(wardrobe, request.who)
    if request.at_home:
        places.send(Place(request.who, lives[request.who].home, lives[request.who].home_yaw))
    else:
        places.send(Place(request.who, request.position, request.yaw))
    respawns.send(Respawned(request.who))


@jit
def _renew(wardrobe: Wardrobe, who: Entity) -> None:
    runtime = wardrobe.runtime
    body, loadout, attributes = runtime.bodies[who], runtime.loadouts[who], runtime.attributes[who]
    kind = runtime.rules.kinds[body.kind]
    while loadout.count > 1:
        _take_off(wardrobe, who, loadout.count - 1)
    for row in runtime.pool.rows_of(runtime.ledgers[who]):
        running = runtime.pool.rows[row]
        if running.equipment == loadout.slots[0] or not runtime.rules.effects[running.effect].survives_death:
            end(runtime, running, True)
    for attribute in runtime.rules.bounds_first:
        if not runtime.rules.attributes[attribute].survives_death:
            attributes.base[attribute] = kind.base_of(attribute)
    body.alive = True
    assign(loadout, kind.loadout)
    for position in range(1, loadout.count):
        wardrobe.equipped.send(Equipped(who, loadout.slots[position]))
    _settle_all(runtime, who)
    _start_wearing(runtime, who, 0)


@jit
def _settle_all(runtime: Runtime, who: Entity) -> None:
    runtime.ledgers[who].stale = EVERY_ATTRIBUTE
    settle(runtime, who, runtime.time.seconds)


@jit(inline=False)
def _start_wearing(runtime: Runtime, who: Entity, first: int) -> None:
    """Apply the effects of what is worn from `first` on, and then fill up, as they may have raised a maximum."""
    rules, loadout = runtime.rules, runtime.loadouts[who]
    for item in loadout.slots[first : loadout.count]:
        for effect in rules.listed(rules.sets[item].effects):
            apply_effect(runtime, ApplyEffect(who, effect, who), item)
    if runtime.bodies[who].alive:
        for item in loadout.slots[first : loadout.count]:
            for attribute in rules.listed(rules.sets[item].fills):
                runtime.attributes[who].base[attribute] = LARGEST
        _settle_all(runtime, who)


@jit(inline=False)
def _take_off(wardrobe: Wardrobe, who: Entity, position: int) -> None:
    """Leaves the character unsettled."""
    runtime = wardrobe.runtime
    loadout = runtime.loadouts[who]
    item = loadout.slots[position]
    loadout.count -= 1
    for later in range(position, loadout.count):
        loadout.slots[later] = loadout.slots[later + 1]
    for row in runtime.pool.rows_of(runtime.ledgers[who]):
        running = runtime.pool.rows[row]
        ability = runtime.rules.effects[running.effect].ability
        if running.equipment == item or (ability != NONE and not runtime.rules.grants(loadout, ability)):
            end(runtime, running, True)
    end_tagged(runtime, who, runtime.rules.sets[item].takes_back)
    wardrobe.unequipped.send(Unequipped(who, item))
