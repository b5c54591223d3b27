"""Equipping and unequipping ability sets: one at a time, or all of a kind's at spawn and respawn."""

from warband.components.abilities import MAX_WORN, Equip, Equipped, Unequipped
from warband.components.attributes import ALL_ATTRIBUTE_BITS, Attribute
from warband.components.effects import ApplyEffect
from warband.components.life import Life, Respawn, Respawned, Spawned
from warband.components.movement import Gravity, Mode, Place
from warband.components.terrain import Terrain
from warband.content.attributes import MAX_ATTRIBUTE_VALUE
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Lookup, Mut, Writer, assign, bundle, jit, system
from warband.spatial import Capsule
from warband.systems.effects.aggregation import recompute
from warband.systems.effects.application import apply_effect
from warband.systems.effects.runtime import Runtime, end_effect, end_effects_with_tags
from warband.systems.movement.free_place import move_out_of_solids


@bundle
class EquipmentAccess:
    runtime: Runtime
    equipped: Writer[Equipped]
    unequipped: Writer[Unequipped]


@system
def change_equipment(request: Equip, access: EquipmentAccess) -> None:
    runtime = access.runtime
    who = request.who
    if who not in runtime.effect_lists:
        return
    loadout = runtime.loadouts[who]
    slot = runtime.rules.sets[request.equipment].slot if request.worn else NO_INDEX
    for position in range(1, loadout.count):
        item = loadout.equipment[position]
        if item == request.equipment or (slot != NO_INDEX and runtime.rules.sets[item].slot == slot):
            _unequip(access, who, position)
            break
    if request.worn:
        if loadout.count == MAX_WORN:
            _unequip(access, who, 1)
        loadout.equipment[loadout.count] = request.equipment
        loadout.count += 1
        access.equipped.send(Equipped(who, request.equipment))
    _recompute_all(runtime, who)
    if request.worn:
        _apply_equipment(runtime, who, loadout.count - 1)


@system
def apply_starting_equipment(spawned: Spawned, runtime: Runtime) -> None:
    if spawned.who in runtime.effect_lists:
        _apply_equipment(runtime, spawned.who, 0)
        if spawned.health < 1 and runtime.bodies[spawned.who].alive:
            attributes = runtime.attributes[spawned.who]
            attributes.base[Attribute.HEALTH] = attributes.current[Attribute.MAX_HEALTH] * spawned.health
            _recompute_all(runtime, spawned.who)


@bundle
class RespawnParams:
    terrain: Terrain
    lives: Lookup[Life]
    gravities: Lookup[Mut[Gravity]]
    places: Writer[Place]
    respawns: Writer[Respawned]


@system
def respawn(request: Respawn, access: EquipmentAccess, params: RespawnParams) -> None:
    """Respawn a character. This runs before the movement stage, so that the body is placed within the same tick."""
    who = request.who
    if who not in params.lives:
        return
    runtime = access.runtime
    _reset_character(access, who)
    if who in params.gravities:
        assign(params.gravities[who], Gravity())
    movement = runtime.movements[who]
    if movement.mode == Mode.SWIMMING or movement.mode == Mode.FLYING or movement.mode == Mode.CUSTOM:
        movement.mode = Mode.FALLING  # placing makes that walking, on a floor
    life = params.lives[who]
    body = runtime.bodies[who]
    capsule = Capsule(life.home if request.at_home else request.position, body.radius, body.height)
    position = move_out_of_solids(params.terrain, capsule, runtime.time.seconds)
    params.places.send(Place(who, position, life.home_yaw if request.at_home else request.yaw))
    params.respawns.send(Respawned(who))


@jit
def _reset_character(access: EquipmentAccess, who: Entity) -> None:
    """Reset a character's equipment, effects and attributes to its kind's, except for what survives death."""
    runtime = access.runtime
    body = runtime.bodies[who]
    loadout = runtime.loadouts[who]
    attributes = runtime.attributes[who]
    kind = runtime.rules.kinds[body.kind]
    while loadout.count > 1:
        _unequip(access, who, loadout.count - 1)
    for row in runtime.pool.rows_of(runtime.effect_lists[who]):
        active = runtime.pool.rows[row]
        if active.equipment == loadout.equipment[0] or not runtime.rules.effects[active.effect].survives_death:
            end_effect(runtime, active, True)
    for attribute in runtime.rules.resolve_order:
        if not runtime.rules.attributes[attribute].survives_death:
            attributes.base[attribute] = kind.base_of(attribute)
    body.alive = True
    assign(loadout, kind.loadout)
    for position in range(1, loadout.count):
        access.equipped.send(Equipped(who, loadout.equipment[position]))
    _recompute_all(runtime, who)
    _apply_equipment(runtime, who, 0)


@jit
def _recompute_all(runtime: Runtime, who: Entity) -> None:
    runtime.effect_lists[who].stale_attributes = ALL_ATTRIBUTE_BITS
    recompute(runtime, who, runtime.time.seconds)


@jit(inline=False)
def _apply_equipment(runtime: Runtime, who: Entity, first: int) -> None:
    """Apply the effects of the equipment from `first` on, and then its `fills`, as an effect may raise a maximum."""
    rules = runtime.rules
    loadout = runtime.loadouts[who]
    for item in loadout.equipment[first : loadout.count]:
        for effect in rules.codes_in(rules.sets[item].effects):
            apply_effect(runtime, ApplyEffect(who, effect, who), item)
    if runtime.bodies[who].alive:
        for item in loadout.equipment[first : loadout.count]:
            for attribute in rules.codes_in(rules.sets[item].fills):
                runtime.attributes[who].base[attribute] = MAX_ATTRIBUTE_VALUE
        _recompute_all(runtime, who)


@jit(inline=False)
def _unequip(access: EquipmentAccess, who: Entity, position: int) -> None:
    """Remove the equipment at this position of the loadout. The caller must `recompute` the character."""
    runtime = access.runtime
    loadout = runtime.loadouts[who]
    item = loadout.equipment[position]
    loadout.count -= 1
    for index in range(position, loadout.count):
        loadout.equipment[index] = loadout.equipment[index + 1]
    for row in runtime.pool.rows_of(runtime.effect_lists[who]):
        active = runtime.pool.rows[row]
        ability = runtime.rules.effects[active.effect].ability
        if active.equipment == item or (ability != NO_INDEX and not runtime.rules.is_granted(loadout, ability)):
            end_effect(runtime, active, True)
    end_effects_with_tags(runtime, who, runtime.rules.sets[item].takes_back)
    access.unequipped.send(Unequipped(who, item))
