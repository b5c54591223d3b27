"""The server: it steps a simulation with its clients' inputs, and tells each what came of them."""

import hmac
import math
import secrets
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from warband.components.intent import Intent
from warband.errors import NetworkError, UsageError, WarbandError
from warband.net import handshake
from warband.net.address import Address, quic
from warband.net.estate import Postbag
from warband.net.hindsight import Rewinder
from warband.net.link import LEFT, Link
from warband.net.news import Bulletin
from warband.net.players import Player, Visit, let_go
from warband.net.spawning import Spawner
from warband.net.taps import Tap
from warband.net.terms import Terms
from warband.net.views import MAX_IN_VIEW, Census
from warband.simulation.arguments import whole_number
from warband.simulation.characters import Character
from warband.simulation.saves.setup import pack_setup
from warband.simulation.simulation import MAX_STEP, Simulation

MAX_CLIENTS = 1024
_AT_THE_DOOR = 16  # connections beyond `max_clients`: those that have yet to show the token, or to be told why not
_HELLO_WITHIN = 10.0  # seconds
_READY_WITHIN = 600.0  # a client may have everything to compile
_HEARD_WITHIN = 60.0


class Server:
    """Step it in place of `sim`. A character that the host steers itself makes it a listen server.

    `spawn` makes the character of each new player, given its number; by default a soldier on a free spot, of teams 0
    and 1 in turn. A client sees the nearest `max_in_view` entities within `view_radius` metres. Its hits are judged
    against what it saw up to `max_rewind` seconds ago. Its character waits `linger` seconds after a lost connection.
    `log` is given a line of text as each client comes and goes.
    """

    def __init__(
        self,
        sim: Simulation,
        *,
        spawn: Callable[[int], Character] | None = None,
        max_clients: int = 32,
        view_radius: float = 60.0,
        max_in_view: int = 192,
        max_rewind: float = 0.4,
        linger: float = 60.0,
        log: Callable[[str], object] = lambda line: None,
    ) -> None:
        if not isinstance(sim, Simulation):
            raise UsageError(f"{sim!r:.60} cannot be served. Pass a Simulation.")
        self._max_clients = whole_number(max_clients, "max_clients", 1, MAX_CLIENTS)
        self._max_in_view = whole_number(max_in_view, "max_in_view", 1, MAX_IN_VIEW)
        self._view_radius = _measure(view_radius, "view_radius", 1e6)
        self._max_rewind, self._linger = _measure(max_rewind, "max_rewind", 2), _measure(linger, "linger", math.inf)
        self._sim, self._terms, self._spawn, self._log = sim, Terms(sim), spawn or Spawner(sim), log
        self._content, self._setup = sim.content, pack_setup(sim)
        self._tap = Tap(sim.world, [each.shape for each in self._terms.events])
        self._hindsight = Rewinder(sim.world, self._terms, self._max_rewind)
        self._token = secrets.token_bytes(handshake.SECRET_SIZE)
        self._listener: Any = None
        self._visits: list[Visit] = []
        self._players: list[Player] = []
        self._joined, self._next_tick, self._steps = 0, sim.tick, 0

    @property
    def sim(self) -> Simulation:
        return self._sim

    @property
    def players(self) -> tuple[Player, ...]:
        """Those that have a character, connected or not."""
        return tuple(self._players)

    def listen(self, host: str = "127.0.0.1", port: int = 0) -> str:
        """Take connections on a UDP port, by default any free one, and give the join URL. The URL is a secret."""
        if self._listener:
            raise UsageError("This server is listening already. Use the URL that it gave.")
        port = whole_number(port, "port", 0, 2**16 - 1)
        listener = self._listener = quic().Listener(host, port, self._max_clients + _AT_THE_DOOR)
        return Address(listener.host, listener.port, self._token, listener.fingerprint).url

    def step(self, ticks: int = 1, *, keep_events: bool = False) -> None:
        """Run this many ticks, without waiting. Afterwards `sim.events` gives theirs, as after `sim.step`."""
        for tick in range(whole_number(ticks, "ticks", 0, MAX_STEP)):
            self._notice_changes()
            for link in self._listener.accept() if self._listener else ():
                self._admit(link)
            for visit in list(self._visits):
                self._attend(visit)
            self._forget_the_absent()
            self._tick(keep_events or tick > 0)

    def kick(self, player: Player, reason: str = "The server has removed this player.") -> None:
        """Drop a player, and despawn its character."""
        if player not in self._players:
            raise UsageError(f"{player!r:.60} is not on this server. Pass one of `players`.")
        if player._visit:
            self._end(player._visit, reason)
        self._remove(player)

    def close(self) -> None:
        """Drop every client, and stop listening. The simulation is left as it is."""
        for visit in list(self._visits):
            self._end(visit, "The server has stopped.")
        if self._listener:
            self._listener.close()
            self._listener = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _admit(self, link: Link) -> None:
        self._visits.append(Visit(link, self._sim, self._terms, self._max_rewind))

    def _notice_changes(self) -> None:
        """What the host has done that no client can follow."""
        sim = self._sim
        for player in [each for each in self._players if not sim.world.is_alive(each._entity)]:
            self.kick(player, "Its character has been despawned.")
        if sim.content is not self._content or sim.tick < self._next_tick:
            self._content, self._setup = sim.content, pack_setup(sim)
            for visit in list(self._visits):
                self._end(visit, "The server has reloaded its content, or gone back in time. Join again.")

    def _attend(self, visit: Visit) -> None:
        link = visit.link
        try:
            for message in [] if link.closed else visit.receive():
                self._hear(visit, message)
        except NetworkError as error:
            self.kick(visit.player, str(error)) if visit.player else self._end(visit, str(error))
            return
        patience = _HEARD_WITHIN if visit.player else _READY_WITHIN if visit.is_welcome else _HELLO_WITHIN
        if link.closed and visit.player and (link.closed == LEFT or link.abused):
            self.kick(visit.player, link.closed)
        elif link.closed or link.clock() - visit.heard_at > patience:
            self._end(visit, link.closed or f"The client was silent for {patience:g} s.")
        elif fault := visit.fault():
            self._end(visit, fault)

    def _hear(self, visit: Visit, message: bytes) -> None:
        if visit.player:
            visit.play(message, visit.player._entity)
        elif not visit.is_welcome:
            self._welcome(visit, handshake.Hello.decode(message))
        elif message == handshake.ready(self._terms.digest()):
            self._seat(visit)
        else:
            raise NetworkError("The client's components and events are not the server's. Use the same code on both.")

    def _welcome(self, visit: Visit, hello: handshake.Hello) -> None:
        if not hmac.compare_digest(hello.token, self._token):
            raise NetworkError("The token is wrong. Ask for the server's present URL.")
        if hello.ticket != handshake.NO_TICKET:
            visit.ticket, visit.is_back = self._holder_of(hello.ticket)._ticket, True
            for other in [each for each in self._visits if each.ticket == visit.ticket and each is not visit]:
                self._end(other, "Another client has taken up this character.")
        elif len({each._ticket for each in self._players} | self._expected()) >= self._max_clients:
            raise NetworkError(f"The server is full: it takes {self._max_clients}. Try again later.")
        visit.is_welcome = True
        visit.link.send(handshake.Welcome(visit.ticket, self._setup).encode(), reliable=True)
        visit.link.flush()

    def _expected(self) -> set[bytes]:
        """The tickets of those who have been let in."""
        return {visit.ticket for visit in self._visits if visit.is_welcome}

    def _holder_of(self, ticket: bytes) -> Player:
        for player in self._players:
            if hmac.compare_digest(player._ticket, ticket):
                return player
        raise NetworkError("No character is waiting for that ticket. Join without it.")

    def _seat(self, visit: Visit) -> None:
        if visit.is_back:
            player = self._holder_of(visit.ticket)
        else:
            try:
                player = Player(self._joined, self._spawn(self._joined), visit.ticket)
            except WarbandError as error:
                raise NetworkError(f"The server could not make a character. {error}") from None
            self._players.append(player)
            self._joined += 1
        visit.player, player._visit = player, visit
        self._log(f"Player {player.number} {'is back' if visit.is_back else 'joined'}.")

    def _end(self, visit: Visit, reason: str) -> None:
        visit.link.close(reason)
        self._visits.remove(visit)
        gone = f"Player {visit.player.number} is gone" if visit.player else "A client did not join"
        self._log(f"{gone}. {reason}")
        if player := visit.player:
            player._visit, player._away_for = None, 0
            if player.character.exists:
                let_go(self._sim.world.get(player.character.id, Intent))

    def _remove(self, player: Player) -> None:
        self._players.remove(player)
        if player.character.exists:
            player.character.despawn()

    def _forget_the_absent(self) -> None:
        for player in [each for each in self._players if not each.connected]:
            player._away_for += 1
            if player._away_for > self._linger * self._terms.tick_rate and player._ticket not in self._expected():
                self._remove(player)

    def _tick(self, keep_events: bool) -> None:
        sim, world = self._sim, self._sim.world
        playing = {visit.player._entity: visit for visit in self._visits if visit.player}
        for character, visit in playing.items():
            visit.steer(character)
        news = self._tap.drain()  # those that the host has sent
        self._hindsight.fill({each: (visit.reel, visit.seen) for each, visit in playing.items()})
        try:
            sim.step(keep_events=keep_events)
        finally:
            self._hindsight.clear()
        news += self._tap.drain()
        self._next_tick, self._steps = sim.tick, self._steps + 1
        if playing and news:
            bulletin = Bulletin.of(world, self._terms, news)
            for visit in playing.values():
                visit.news.append(bulletin)
        if due := [each for each, visit in playing.items() if visit.is_due(sim.tick) and world.is_alive(each)]:
            census, postbag = Census(world, self._terms), Postbag(world)
            players = np.array(list(playing), np.int64)
            for character in due:
                playing[character].tell(character, census, postbag, players, self._view_radius, self._max_in_view)


def _measure(value: float, name: str, most: float) -> float:
    if not (isinstance(value, int | float) and 0 <= value <= most):
        raise UsageError(f"`{name}` is {value!r:.60}. Give a number from 0 to {most:g}.")
    return value
