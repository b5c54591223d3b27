"""Components, five systems and an event, on one thread. It uses none of the built-in gameplay."""

from benchmarks.scenes.skirmish import COOLDOWN, DT, FULL_HEALTH, REACH, TIME_DEAD, FighterSetup, FighterState
from warband.ecs import Commands, Entity, Lookup, Mut, Schedule, Vec3d, World, Writer, component, event, system

NAME = "Warband"


@component
class Position:
    value: Vec3d


@component
class Velocity:
    value: Vec3d


@component
class Fighter:
    foe: Entity
    speed: float
    damage: int
    cooldown: int = 0


@component
class Life:
    home: Vec3d
    health: int = FULL_HEALTH
    deaths: int = 0


@component
class Dead:
    ticks_left: int = TIME_DEAD


@event
class Hit:
    victim: Entity
    damage: int


@system(without=[Dead])
def fight(
    fighter: Mut[Fighter],
    position: Position,
    velocity: Mut[Velocity],
    positions: Lookup[Position],
    dead: Lookup[Dead],
    hits: Writer[Hit],
) -> None:
    velocity.value = Vec3d(0, 0, 0)
    fighter.cooldown = max(fighter.cooldown - 1, 0)
    if fighter.foe in dead:
        return
    to_foe = positions[fighter.foe].value - position.value
    if to_foe.length() > REACH:
        velocity.value = to_foe * (fighter.speed / to_foe.length())
    elif fighter.cooldown == 0:
        fighter.cooldown = COOLDOWN
        hits.send(Hit(fighter.foe, fighter.damage))


@system(without=[Dead])
def move(position: Mut[Position], velocity: Velocity) -> None:
    position.value += velocity.value * DT


@system
def hurt(hit: Hit, lives: Lookup[Mut[Life]]) -> None:
    lives[hit.victim].health -= hit.damage


@system
def rise(me: Entity, dead: Mut[Dead], life: Mut[Life], position: Mut[Position], commands: Commands) -> None:
    dead.ticks_left -= 1
    if dead.ticks_left == 0:
        position.value = life.home
        life.health = FULL_HEALTH
        commands.remove(me, Dead)


@system(without=[Dead])
def fall(me: Entity, life: Mut[Life], commands: Commands) -> None:
    if life.health <= 0:
        life.deaths += 1
        commands.add(me, Dead())


class Entry:
    def __init__(self, setups: list[FighterSetup]) -> None:
        self.world = World()
        self.schedule = Schedule(fight, move, hurt, rise, fall)
        homes = [Vec3d(each.x, each.y, 0) for each in setups]
        self.ids = [self.world.spawn(Position(home), Velocity(Vec3d(0, 0, 0)), Life(home)) for home in homes]
        for entity, each in zip(self.ids, setups, strict=True):
            self.world.add(entity, Fighter(self.ids[each.foe], each.speed, each.damage))

    def step(self) -> None:
        self.schedule.run(self.world, DT)

    def fighter_states(self) -> list[FighterState]:
        fighters = ((self.world.get(each, Position).value, self.world.get(each, Life)) for each in self.ids)
        return [FighterState(position.x, position.y, life.health, life.deaths) for position, life in fighters]
