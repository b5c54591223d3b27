"""A thrown prop flies, hurts the first enemy in its way, and falls to the floor, where it can be grabbed again."""

from warband.components.attributes import Attributes
from warband.components.inventory import Flight
from warband.components.items import Prop
from warband.components.life import Blow
from warband.components.neighbours import Neighbours
from warband.components.network import Hindsight
from warband.components.terrain import DEFAULT_WALKABLE, Terrain
from warband.content.inventory import InventoryTable
from warband.ecs import Commands, Entity, Lookup, Mut, Time, Vec3, bundle, f64, system
from warband.systems.effects.blows import Blows, deal
from warband.systems.hit_trace.missiles import Missile, first_body

SKIN = 0.01  # metres that a prop stays off what it hits


@bundle
class Air:
    table: InventoryTable
    terrain: Terrain
    neighbours: Neighbours
    hindsight: Hindsight
    hittable: Lookup[Attributes]
    blows: Blows
    time: Time


@system
def fly_props(me: Entity, prop: Mut[Prop], flight: Mut[Flight], air: Air, commands: Commands) -> None:
    rule, dt = air.table.props[prop.prop], air.time.dt
    flight.velocity -= Vec3(0, 0, air.table.gravity * dt)
    wall = air.terrain.ray(prop.position, flight.velocity * dt, air.time.seconds + f64(dt))
    move = flight.velocity * (dt * wall.fraction)
    if flight.harmful:
        missile = Missile(prop.position, move, rule.radius, flight.team, flight.thrower)
        met = first_body(missile, air.neighbours.grid, air.hittable, air.hindsight.of(missile.spared))
        if met.victim != 0:
            prop.position += move * met.fraction
            flight.velocity, flight.harmful = Vec3(0, 0, 0), False
            deal(air.blows, Blow(flight.thrower, met.victim, prop.position, rule.damage, rule.effect))
            return
    prop.position += move + wall.normal * SKIN
    if wall.found and wall.normal.z >= DEFAULT_WALKABLE:
        prop.flying = False
        commands.remove(me, Flight)
    elif wall.found:
        flight.velocity, flight.harmful = flight.velocity - wall.normal * flight.velocity.dot(wall.normal), False
    elif prop.position.z < air.terrain.kill_height:
        commands.despawn(me)
