"""The server: it steps a simulation with its clients' inputs, and sends each the results."""

import hmac
import math
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

import numpy as np

from warband.arguments import as_integer
from warband.components.intent import Intent
from warband.ecs.internals import EventCapture
from warband.errors import NetworkError, UsageError, WarbandError
from warband.net import transport
from warband.net.players import ClientConnection, Player, release_controls
from warband.net.protocol import handshake
from warband.net.protocol.layouts import encode_layouts
from warband.net.protocol.schema import Schema
from warband.net.replication.events import EventBatch
from warband.net.replication.interest import InterestQuery
from warband.net.replication.lag_compensation import LagCompensator
from warband.net.replication.obstacles import read_obstacles
from warband.net.replication.platform_frames import PlatformFrames
from warband.net.replication.predicted_state import EventsInFlight
from warband.net.replication.views import MAX_IN_VIEW
from warband.net.spawning import Spawner
from warband.net.transport.join_url import JoinUrl
from warband.net.transport.link import CLIENT_LEFT, Link
from warband.simulation.characters import Character
from warband.simulation.saves.setup import pack_setup
from warband.simulation.simulation import MAX_STEP_TICKS, Simulation

if TYPE_CHECKING:
    from warband.net.transport.endpoints import Listener

MAX_CLIENTS = 1024
_MAX_PENDING_CONNECTIONS = 16  # beyond `max_clients`: those that have yet to send the token, or to be refused
_HELLO_TIMEOUT = 10.0  # seconds
_READY_TIMEOUT = 600.0  # a client may have everything to compile
_PLAYER_TIMEOUT = 60.0


class Server:
    """The authority over a simulation. Step it in place of `sim`.

    A character that the host steers itself makes it a listen server.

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
        self._max_clients = as_integer(max_clients, "max_clients", 1, MAX_CLIENTS)
        self._max_in_view = as_integer(max_in_view, "max_in_view", 1, MAX_IN_VIEW)
        self._view_radius = _checked_range(view_radius, "view_radius", 1e6)
        self._max_rewind = _checked_range(max_rewind, "max_rewind", 2)
        self._linger = _checked_range(linger, "linger", math.inf)
        self._sim = sim
        self._schema = Schema(sim)
        self._spawn = spawn or Spawner(sim)
        self._log = log
        self._content = sim.content
        self._setup = pack_setup(sim)
        self._capture = EventCapture(sim.world, [each.codec.layout for each in self._schema.events])
        self._frames = PlatformFrames(sim.world, self._schema)
        self._lag_compensator = LagCompensator(sim.world, self._schema, self._frames, self._max_rewind)
        self._token = secrets.token_bytes(handshake.SECRET_SIZE)
        self._listener: Listener | None = None
        self._connections: list[ClientConnection] = []
        self._players: list[Player] = []
        self._join_count = 0
        self._next_tick = sim.tick
        self._step_count = 0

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
        port = as_integer(port, "port", 0, 2**16 - 1)
        listener = self._listener = transport.listen(host, port, self._max_clients + _MAX_PENDING_CONNECTIONS)
        return JoinUrl(listener.host, listener.port, self._token, listener.fingerprint).url

    def step(self, ticks: int = 1, *, keep_events: bool = False) -> None:
        """Run this many ticks, without waiting. Afterwards `sim.events` gives theirs, as after `sim.step`."""
        for tick in range(as_integer(ticks, "ticks", 0, MAX_STEP_TICKS)):
            self._check_host_changes()
            for link in self._listener.accept() if self._listener else ():
                self._add_connection(link)
            for connection in list(self._connections):
                self._poll(connection)
            self._expire_players()
            self._tick(keep_events or tick > 0)

    def kick(self, player: Player, reason: str = "The server has removed this player.") -> None:
        """Drop a player, and despawn its character."""
        if player not in self._players:
            raise UsageError(f"{player!r:.60} is not on this server. Pass one of `players`.")
        if player._connection:
            self._disconnect(player._connection, reason)
        self._remove_player(player)

    def close(self) -> None:
        """Drop every client, and stop listening. The simulation is left as it is."""
        for connection in list(self._connections):
            self._disconnect(connection, "The server has stopped.")
        if self._listener:
            self._listener.close()
            self._listener = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add_connection(self, link: Link) -> None:
        self._connections.append(ClientConnection(link, self._sim, self._schema, self._frames, self._max_rewind))

    def _check_host_changes(self) -> None:
        """Disconnect the clients that cannot follow what the host has done: a despawn, a reload or a restore."""
        sim = self._sim
        for player in [each for each in self._players if not sim.world.is_alive(each._entity)]:
            self.kick(player, "Its character has been despawned.")
        if sim.content is not self._content or sim.tick < self._next_tick:
            self._content = sim.content
            self._setup = pack_setup(sim)
            for connection in list(self._connections):
                self._disconnect(connection, "The server has reloaded its content, or gone back in time. Join again.")

    def _poll(self, connection: ClientConnection) -> None:
        link = connection.link
        try:
            for message in [] if link.closed else connection.receive():
                self._handle_message(connection, message)
        except NetworkError as error:
            if connection.player:
                self.kick(connection.player, str(error))
            else:
                self._disconnect(connection, str(error))
            return
        timeout = _PLAYER_TIMEOUT if connection.player else _READY_TIMEOUT if connection.is_admitted else _HELLO_TIMEOUT
        if link.closed and connection.player and (link.closed == CLIENT_LEFT or link.broke_limit):
            self.kick(connection.player, link.closed)
        elif link.closed or link.clock() - connection.received_at > timeout:
            self._disconnect(connection, link.closed or f"The client was silent for {timeout:g} s.")
        elif reason := connection.disconnect_reason():
            self._disconnect(connection, reason)

    def _handle_message(self, connection: ClientConnection, message: bytes) -> None:
        if connection.player:
            connection.handle(message, connection.player._entity)
        elif not connection.is_admitted:
            self._handle_hello(connection, handshake.Hello.decode(message))
        elif message == handshake.encode_ready(self._schema.digest()):
            self._attach_player(connection)
        else:
            raise NetworkError("The client's components and events are not the server's. Use the same code on both.")

    def _handle_hello(self, connection: ClientConnection, hello: handshake.Hello) -> None:
        if not hmac.compare_digest(hello.token, self._token):
            raise NetworkError("The token is wrong. Ask for the server's present URL.")
        if hello.ticket != handshake.NO_TICKET:
            connection.ticket = self._find_player(hello.ticket)._ticket
            connection.is_reconnecting = True
            for other in list(self._connections):
                if other.ticket == connection.ticket and other is not connection:
                    self._disconnect(other, "Another client has taken up this character.")
        elif len({each._ticket for each in self._players} | self._admitted_tickets()) >= self._max_clients:
            raise NetworkError(f"The server is full: it takes {self._max_clients}. Try again later.")
        connection.is_admitted = True
        obstacles = connection.obstacles.take(read_obstacles(self._sim.world))
        welcome = handshake.Welcome(connection.ticket, self._setup, encode_layouts(self._sim.world), obstacles)
        connection.link.send(welcome.encode(), reliable=True)
        connection.link.flush()

    def _admitted_tickets(self) -> set[bytes]:
        """The tickets of the connections whose hello was accepted."""
        return {connection.ticket for connection in self._connections if connection.is_admitted}

    def _find_player(self, ticket: bytes) -> Player:
        for player in self._players:
            if hmac.compare_digest(player._ticket, ticket):
                return player
        raise NetworkError("No character is waiting for that ticket. Join without it.")

    def _attach_player(self, connection: ClientConnection) -> None:
        if connection.is_reconnecting:
            player = self._find_player(connection.ticket)
        else:
            try:
                player = Player(self._join_count, self._spawn(self._join_count), connection.ticket)
            except WarbandError as error:
                raise NetworkError(f"The server could not make a character. {error}") from None
            self._players.append(player)
            self._join_count += 1
        connection.player = player
        player._connection = connection
        self._log(f"Player {player.number} {'is back' if connection.is_reconnecting else 'joined'}.")

    def _disconnect(self, connection: ClientConnection, reason: str) -> None:
        connection.link.close(reason)
        self._connections.remove(connection)
        gone = f"Player {connection.player.number} is gone" if connection.player else "A client did not join"
        self._log(f"{gone}. {reason}")
        if player := connection.player:
            player._connection = None
            player._disconnected_for = 0
            if player.character.exists:
                release_controls(self._sim.world.get(player.character.id, Intent))

    def _remove_player(self, player: Player) -> None:
        self._players.remove(player)
        if player.character.exists:
            player.character.despawn()

    def _expire_players(self) -> None:
        for player in [each for each in self._players if not each.connected]:
            player._disconnected_for += 1
            if (
                player._disconnected_for > self._linger * self._schema.tick_rate
                and player._ticket not in self._admitted_tickets()
            ):
                self._remove_player(player)

    def _tick(self, keep_events: bool) -> None:
        sim = self._sim
        world = sim.world
        for connection in list(self._connections):
            if player := connection.player:
                try:
                    connection.apply_input(player._entity)
                except NetworkError as error:
                    self.kick(player, str(error))
        playing = {connection.player._entity: connection for connection in self._connections if connection.player}
        groups = self._capture.drain()  # those that the host has sent
        self._lag_compensator.fill(
            {each: (connection.sent_views, connection.interpolation_tick) for each, connection in playing.items()}
        )
        try:
            sim.step(keep_events=keep_events)
        finally:
            self._lag_compensator.clear()
        groups += self._capture.drain()
        self._next_tick = sim.tick
        self._step_count += 1
        if playing and groups:
            batch = EventBatch.from_groups(world, self._schema, groups)
            for connection in playing.values():
                connection.new_events.append(batch)
        self._send_updates(playing)

    def _send_updates(self, playing: dict[int, ClientConnection]) -> None:
        world = self._sim.world
        due = [each for each, connection in playing.items() if connection.is_due(world.tick) and world.is_alive(each)]
        if not due:
            return
        interest = InterestQuery(world, self._schema, self._frames)
        found = {each: playing[each].begin_update(each, interest, self._view_radius, self._max_in_view) for each in due}
        sets = {character: poses for character, poses in found.items() if poses is not None}
        if not sets:
            return
        in_flight = EventsInFlight(world)
        players = np.array(list(playing), np.int64)
        obstacles = read_obstacles(world)
        for character, view in zip(sets, interest.views(list(sets.values())), strict=True):
            playing[character].send_update(view, in_flight, obstacles, players)


def _checked_range(value: float, name: str, limit: float) -> float:
    if not (isinstance(value, int | float) and 0 <= value <= limit):
        raise UsageError(f"`{name}` is {value!r:.60}. Give a number from 0 to {limit:g}.")
    return value
