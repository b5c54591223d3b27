"""A server and its clients in one process, stepped together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

import warband as wb
from warband.content.loading.layers import Source
from warband.net import Client, FaultyLink, Server
from warband.net.protocol import handshake

FLOOR = ((-200, -200, -1), (200, 200, 0))
FEATURES = ["mobility", "melee", "mounts"]
CLEAN = {"round_trip": 0.15}
BAD = {"round_trip": 0.15, "jitter": 0.04, "loss": 0.1, "repeats": 0.1}
HEARD = ("cue", "hit", "kill", "strike", "dash", "ability_refused", "mounted", "dismounted", "mount_outcome")


class Match:
    """Players begin at `places`, on teams 0, 1, ..."""

    def __init__(
        self,
        link: Mapping[str, float] = CLEAN,
        *,
        places: Sequence[ArrayLike] = ((0, 0, 0), (30, 0, 0), (0, 30, 0), (30, 30, 0)),
        boxes: Iterable[ArrayLike] = (),
        level: wb.Level | None = None,
        features: Sequence[str | wb.Feature] | None = FEATURES,
        content: Iterable[Source] = (),
        kind: str = "soldier",
        tick_rate: int = 60,
        **options: object,
    ) -> None:
        level = level or wb.Level.from_boxes([FLOOR, *boxes])
        self.sim = wb.Simulation(level, features=features, content=content, tick_rate=tick_rate)
        self.log: list[str] = []
        self.server = Server(
            self.sim, spawn=lambda n: self.sim.spawn(kind, at=places[n], team=n), log=self.log.append, **options
        )
        self.link = FaultyLink(self.server, **link)
        self.clients: list[Client] = []
        self.heard: dict[Client, dict[str, list[np.record]]] = defaultdict(lambda: defaultdict(list))
        self._own = [each for each in features or () if isinstance(each, wb.Feature)]

    def join(self, **options: object) -> Client:
        self.clients.append(self.link.connect(**{"features": self._own, **options}))
        self.run(30)
        return self.clients[-1]

    def cut(self, client: Client) -> None:
        self.link.cut(client)
        self.clients.remove(client)

    def real(self, client: Client) -> wb.Character:
        """Its character on the server."""
        return self.sim.character(client.character.id)

    def run(self, ticks: int = 1) -> None:
        for _ in range(ticks):
            for client in self.clients:
                client.step()
                for name in HEARD:
                    if name in client.event_names and client._events._reported:
                        self.heard[client][name] += list(client.events(name))
            self.server.step()

    def until(self, done: Callable[[], object], ticks: int = 600) -> int:
        for tick in range(ticks):
            if done():
                return tick
            self.run()
        raise AssertionError(f"It did not happen within {ticks} ticks.")

    def cues(self, client: Client, tag: str) -> list[int]:
        """The entities that it has had this cue for."""
        return [cue.entity for cue in self.heard[client]["cue"] if cue.tag == tag]

    def assert_converged(self) -> None:
        """Once all is still, every client has everything that it sees as the server does."""
        self.sim.validate()
        for client in self.clients:
            assert distance(client.character, self.real(client)) < 0.02
            assert client.character.session.state == self.real(client).session.state
            seen = client.sim.crowd()
            real = self.sim.crowd(seen.id)
            assert np.abs(seen.position - real.position).max() < 0.02
            assert (seen.alive == real.alive).all()
            people = seen.kind == "soldier"
            assert (seen[people].attribute("health") == real[people].attribute("health")).all()
            near = np.linalg.norm(self.sim.crowd().position - client.character.position, axis=1) < 59
            assert set(self.sim.crowd().id[near]) <= set(seen.id)


def bare_player(match):
    """A link that has joined, with no client's simulation behind it."""
    link = match.link._open()
    link.send(handshake.Hello(match.server._token).encode(), reliable=True)
    link.send(handshake.encode_ready(match.server._schema.digest()), reliable=True)
    return link


def distance(one: wb.Character, other: wb.Character) -> float:
    return float(np.linalg.norm(one.position - other.position))
