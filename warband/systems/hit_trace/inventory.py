"""Thrown props: each flies, damages the first enemy in its way, and lands where it can be thrown again."""

from warband.components.attributes import Attributes
from warband.components.inventory import PropFlight
from warband.components.items import Prop
from warband.components.life import IncomingHit
from warband.components.neighbours import Neighbours
from warband.components.network import LagCompensation
from warband.components.terrain import DEFAULT_WALKABLE_COSINE, Terrain
from warband.content.inventory import InventoryTable
from warband.ecs import Commands, Entity, Lookup, Mut, Time, Vec3, bundle, f64, system
from warband.systems.effects.blows import HitAccess, deal_hit
from warband.systems.hit_trace.missiles import ProjectileSweep, sweep_projectile

SKIN = 0.01  # metres that a prop stays off what it hits


@bundle
class MoveThrownPropsParams:
    table: InventoryTable
    terrain: Terrain
    neighbours: Neighbours
    hindsight: LagCompensation
    hittable: Lookup[Attributes]
    hit_access: HitAccess
    time: Time


@system
def move_thrown_props(
    me: Entity, prop: Mut[Prop], flight: Mut[PropFlight], params: MoveThrownPropsParams, commands: Commands
) -> None:
    rule = params.table.props[prop.prop]
    dt = params.time.dt
    flight.velocity -= Vec3(0, 0, params.table.gravity * dt)
    wall = params.terrain.ray(prop.position, flight.velocity * dt, params.time.seconds + f64(dt))
    move = flight.velocity * (dt * wall.fraction)
    if flight.harmful:
        sweep = ProjectileSweep(prop.position, move, rule.radius, flight.team, flight.thrower)
        body_hit = sweep_projectile(
            sweep, params.neighbours.grid, params.hittable, params.hindsight.seen_by(flight.thrower)
        )
        if body_hit.victim != 0:
            prop.position += move * body_hit.fraction
            flight.velocity = Vec3(0, 0, 0)
            flight.harmful = False
            deal_hit(
                params.hit_access, IncomingHit(flight.thrower, body_hit.victim, prop.position, rule.damage, rule.effect)
            )
            return
    prop.position += move + wall.normal * SKIN
    if wall.found and wall.normal.z >= DEFAULT_WALKABLE_COSINE:
        prop.flying = False
        commands.remove(me, PropFlight)
    elif wall.found:
        flight.velocity = flight.velocity - wall.normal * flight.velocity.dot(wall.normal)
        flight.harmful = False
    elif prop.position.z < params.terrain.kill_height:
        commands.despawn(me)
