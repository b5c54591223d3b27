"""Lag compensation: the server replays the views that it sent a client, to learn where that client saw the others."""

import numpy as np

from warband.components.network import Glimpse, Hindsight, Viewer
from warband.ecs import World, dtype_of
from warband.ecs.channels import refill
from warband.net.terms import Terms
from warband.net.views import Reel

_GLIMPSE, _VIEWER = dtype_of(Glimpse), dtype_of(Viewer)


class Rewinder:
    def __init__(self, world: World, terms: Terms, max_rewind: float) -> None:
        hindsight = world.resource(Hindsight)
        self._world, self._viewers, self._glimpses = world, hindsight.viewers, hindsight.glimpses
        self._most_ticks = max_rewind * terms.tick_rate

    def fill(self, players: dict[int, tuple[Reel, float]]) -> None:
        """Each player's character has its views, and the tick that its client claims to be showing."""
        if not players or not self._most_ticks:
            return
        oldest = self._world.tick - self._most_ticks
        seen = {each: reel.at(max(tick, oldest))[1] for each, (reel, tick) in players.items() if reel.views}
        glimpses = np.zeros(sum(len(poses.ids) for poses in seen.values()), _GLIMPSE)
        entities, positions, viewers, end = glimpses["entity"], glimpses["position"], [], 0
        for character, poses in seen.items():
            first, end = end, end + len(poses.ids)
            viewers.append((character, first, end))
            entities[first:end], positions[first:end] = poses.ids, poses.positions
        refill(self._viewers, np.array(viewers, _VIEWER).tobytes())
        refill(self._glimpses, glimpses.tobytes())

    def clear(self) -> None:
        self._viewers.clear()
        self._glimpses.clear()
