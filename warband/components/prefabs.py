"""Characters packed for systems to spawn: summoned mounts, squads and a scenario's arrivals."""

from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.life import Life, Spawned, Summoned
from warband.ecs import EMPTY, Commands, Entity, Span, Writer, bundle, copy, f32, i32, jit, local, struct


@bundle
class SpawnEvents:
    spawns: Writer[Spawned]
    summonings: Writer[Summoned]


@struct
class CharacterPrefab:
    first: i32 = 0  # this and `end` are a range of `CharacterPrefabs.words`
    end: i32 = 0
    body: Body = Body()
    has_life: bool = False


@struct
class CharacterPrefabs:
    """The components that every feature gives a character, for each row of some table."""

    rows: Span[CharacterPrefab] = EMPTY
    words: Span[int] = EMPTY

    @jit
    def spawn(
        self,
        row: int,
        place: Transform,
        team: i32,
        summoner: Entity,
        commands: Commands,
        events: SpawnEvents,
        health: f32 = 1.0,
    ) -> Entity:
        """Make a character as `Simulation.spawn` does. It exists once the calling system has run."""
        prefab = self.rows[row]
        who = commands.spawn_prefab(self.words[prefab.first : prefab.end])
        body = local(copy(prefab.body))
        body.team = team
        commands.add(who, place, body, Intent(yaw=place.yaw))
        if prefab.has_life:
            commands.add(who, Life(place.position, place.yaw))
            events.spawns.send(Spawned(who, health))
        events.summonings.send(Summoned(who, summoner))
        return who
