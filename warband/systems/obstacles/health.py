"""Obstacles' health: damage lowers it, and at 0 the obstacle is despawned."""

from warband.components.obstacles import Breakable, DamageObstacle, Obstacle, ObstacleDamaged, ObstacleDestroyed
from warband.ecs import Commands, Entity, Lookup, Mut, Writer, system


@system
def damage_obstacles(
    damage: DamageObstacle,
    breakables: Lookup[Mut[Breakable]],
    obstacles: Lookup[Obstacle],
    damages: Writer[ObstacleDamaged],
) -> None:
    if damage.obstacle not in breakables or damage.obstacle not in obstacles:
        return
    breakable = breakables[damage.obstacle]
    lost = min(damage.amount, breakable.health)
    if lost > 0:
        breakable.max_health = max(breakable.max_health, breakable.health)
        breakable.health -= lost
        breakable.last_source = damage.source
        centre = obstacles[damage.obstacle].centre
        damages.send(ObstacleDamaged(damage.obstacle, damage.source, lost, breakable.health, centre))


@system
def destroy_obstacles(
    me: Entity, obstacle: Obstacle, breakable: Breakable, destructions: Writer[ObstacleDestroyed], commands: Commands
) -> None:
    if breakable.health <= 0:
        destructions.send(ObstacleDestroyed(me, breakable.last_source, obstacle.centre))
        commands.despawn(me)
