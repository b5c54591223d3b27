"""Thrown props: each flies, damages the first enemy in its way, and lands where it can be thrown again."""

from warband.components.attributes import Attributes
from warband.components.inventory import Flight
from warband.components.items import Prop
from warband.components.life import Blow
from warband.components.neighbours import Neighbours
from warband.components.network import Hindsight
from warband.components.terrain import DEFAULT_WALKABLE, Terrain
from warband.content.inventory import InventoryTable
from warband.ecs import Commands, Entity, Lookup, Mut, Time, Vec3, bundle, f64, system
from warband.systems.effects.blows import HitDealer, deal_hit
from warband.systems.hit_trace.missiles import ProjectileSweep, first_body

SKIN = 0.01  # metres that a prop stays off what it hits


@bundle
class MoveThrownPropsParams:
    table: InventoryTable
    terrain: Terrain
    neighbours: Neighbours
    hindsight: Hindsight
    hittable: Lookup[Attributes]
    dealer: HitDealer
    time: Time


@system
def fly_props(
    me: Entity, prop: Mut[Prop], flight: Mut[Flight], params: MoveThrownPropsParams, commands: Commands
) -> None:
    rule = params.table.props[prop.prop]
    dt = params.time.dt
    flight.velocity -= Vec3(0, 0, params.table.gravity * dt)
    wall = params.terrain.ray(prop.position, flight.velocity * dt, params.time.seconds + f64(dt))
    move = flight.velocity * (dt * wall.fraction)
    if flight.harmful:
        sweep = ProjectileSweep(prop.position, move, rule.radius, flight.team, flight.thrower)
        body_hit = first_body(sweep, params.neighbours.grid, params.hittable, params.hindsight.of(flight.thrower))
        if body_hit.victim != 0:
            prop.position += move * body_hit.fraction
            flight.velocity = Vec3(0, 0, 0)
            flight.harmful = False
            deal_hit(params.dealer, Blow(flight.thrower, body_hit.victim, prop.position, rule.damage, rule.effect))
            return
    prop.position += move + wall.normal * SKIN
    if wall.found and wall.normal.z >= DEFAULT_WALKABLE:
        prop.flying = False
        commands.remove(me, Flight)
    elif wall.found:
        flight.velocity = flight.velocity - wall.normal * flight.velocity.dot(wall.normal)
        flight.harmful = False
    elif prop.position.z < params.terrain.kill_height:
        commands.despawn(me)
