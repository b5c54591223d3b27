"""The beginning and the end of an episode, and the seeds that episodes have."""

import secrets
from typing import Any

from numpy.typing import NDArray

from warband import arguments
from warband.adapters.learning.arrays import Episode, WorldRows
from warband.components.body import Body
from warband.components.life import Kill
from warband.ecs import Entity, Lookup, Mut, Reader, Span, Time, i32, i64, jit, native, resource, system, u64
from warband.ecs.storage.directory import INDEX_MASK
from warband.kernel.primitives import store_word
from warband.kernel.randomness import mix_hash
from warband.simulation.scenarios.rescatter import Rescatter
from warband.simulation.scenarios.stop_check import StopCheck
from warband.simulation.simulation import MAX_SEED

NO_ROW = -1


@resource(scratch=True)
class EpisodeTable:
    """What is the same in every episode. That includes the ids of those who are there from the start."""

    ticks: int  # at most
    learners: Span[Entity]
    rows: Span[i32]  # by an entity's slot: the row of the learner that began in it, or NO_ROW
    seed_addresses: Span[int]  # of the copies of the seed that resources hold

    @jit
    def row_of(self, who: Entity) -> int:
        row = self.rows[who & INDEX_MASK] if who & INDEX_MASK < len(self.rows) else NO_ROW
        return row if row != NO_ROW and self.learners[row] == who else NO_ROW


def seed_worlds(episodes: NDArray[Any], seed: int | None) -> None:
    """Choose each world's next seed. With none given, they come from the system's entropy."""
    seed = secrets.randbelow(MAX_SEED) if seed is None else arguments.as_integer(seed, "seed", 0, MAX_SEED)
    _spread_seed(episodes, seed)


@native
def _spread_seed(episodes: Mut[Span[Episode]], seed: int) -> None:
    for world, episode in enumerate(episodes):
        episode.next_seed = _derived_seed(seed, world) if world else seed


@jit
def _derived_seed(seed: int, branch: int) -> int:
    """Branch 0 leads to a world's next episode, and each other to the first episode of that world."""
    return i64(mix_hash(mix_hash(u64(0), seed), branch) >> 1)


@system
def begin_episode(table: EpisodeTable, characters: Rescatter, rows: WorldRows) -> None:
    episode = rows.episode()
    episode.seed = episode.next_seed
    episode.next_seed = _derived_seed(episode.seed, 0)
    episode.is_new = True
    rows.active().fill(True)
    rows.terminated().fill(False)
    for address in table.seed_addresses:
        store_word(address, episode.seed)
    characters.scatter(episode.seed)


@system
def end_step(
    table: EpisodeTable, kills: Reader[Kill], bodies: Lookup[Body], stop: StopCheck, time: Time, rows: WorldRows
) -> None:
    """Find whose episode is over. Nobody's is before the first step."""
    episode = rows.episode()
    episode.tick = time.tick
    if episode.is_new:
        episode.is_new = False
        return
    active = rows.active()
    terminated = rows.terminated()
    for kill in kills:  # it may have respawned already
        if (row := table.row_of(kill.victim)) != NO_ROW:
            terminated[row] |= active[row]
    has_stopped = stop.holds()
    for row, who in enumerate(table.learners):
        terminated[row] |= active[row] and (has_stopped or who not in bodies or not bodies[who].alive)
        active[row] = not terminated[row] and time.tick < table.ticks
