"""The server's side of its clients. A `Player` is a character's seat, and outlives any one `Visit`."""

import math
import secrets

import numpy as np

from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import Time
from warband.errors import NetworkError, UsageError
from warband.net import fragments
from warband.net.estate import Postbag, Progress, State, estate_of, owned_by
from warband.net.event_queue import EventQueue
from warband.net.handshake import SECRET_SIZE
from warband.net.inputs import InputQueue, decode_inputs
from warband.net.link import Link
from warband.net.news import Bulletin
from warband.net.statistics import Meter
from warband.net.terms import Terms
from warband.net.view_updates import Ids, ViewSender
from warband.net.views import Census, Place, Reel
from warband.net.wire import Kind, MalformedError, Unpacker
from warband.simulation.characters import Character
from warband.simulation.simulation import Simulation

_MESSAGES_A_TICK = 8  # on average; an honest client sends up to three
_COASTING = 0.25  # seconds for which a stick stays as it was when no input comes
_WORTH_SENDING = 1600  # bytes of allowance. With less, a send would be little but the state, so it is put off
_LONGEST_PUT_OFF = 0.19  # seconds


class Player:
    """One of `Server.players`."""

    def __init__(self, number: int, character: Character, ticket: bytes) -> None:
        self._number, self._character, self._ticket = number, character, ticket
        self._entity = character.id
        self._visit: Visit | None = None
        self._away_for = 0  # ticks

    @property
    def number(self) -> int:
        """Players are numbered from 0, as they first join."""
        return self._number

    @property
    def character(self) -> Character:
        return self._character

    @property
    def connected(self) -> bool:
        """False while its character waits for it to come back."""
        return self._visit is not None

    @property
    def bytes_per_second(self) -> tuple[float, float]:
        """From its client and to it, over the last second."""
        return self._visit.meter.rates() if self._visit else (0.0, 0.0)

    def __repr__(self) -> str:
        return f"<Player {self._number}, {'connected' if self.connected else 'away'}: character {self._entity}>"


class Visit:
    """One connection, from its first byte. Whatever it may not do raises `NetworkError`."""

    def __init__(self, link: Link, sim: Simulation, terms: Terms, max_rewind: float) -> None:
        self.link, self.meter, self.heard_at = link, Meter(link, terms.tick_rate), link.clock()
        self.is_welcome, self.is_back = False, False
        self.ticket = secrets.token_bytes(SECRET_SIZE)
        self.player: Player | None = None
        self.reel, self.seen = Reel(terms, max_rewind), 0.0
        self.news: list[Bulletin] = []
        self._sim, self._terms, self._inputs = sim, terms, InputQueue(terms)
        self._views, self._events = ViewSender(terms), EventQueue()
        self._told_at = -math.inf
        self._allowance = self._most_at_once = 4 * terms.most_ahead
        self._requests = self._starved_for = self._sent = 0
        self._owned: list[int] = []  # and the reach of its view, when it was last told
        self._reach = 0.0

    def receive(self) -> list[bytes]:
        """Call it once a tick."""
        messages = self.link.receive()
        self._allowance = min(self._allowance + _MESSAGES_A_TICK, self._most_at_once) - len(messages)
        if self._allowance < 0:
            raise NetworkError("The client sent messages too fast.")
        if messages:
            self.heard_at = self.link.clock()
        self.meter.tick()
        return messages

    def fault(self) -> str | None:
        """Why the connection cannot go on, through no wrong of the client's."""
        return self._events.fault(self.link.clock())

    def play(self, message: bytes, character: int) -> None:
        """Take a message from a client that has joined."""
        kind = message[0] if message else None
        if kind == Kind.INPUTS:
            self._inputs.add(*decode_inputs(message, self._terms, self._inputs.received))
        elif kind == Kind.REQUEST:
            self._request(Unpacker(message[1:]), character)
        elif kind == Kind.VIEW_ACK:
            unpacker = Unpacker(message[1:])
            self._views.acknowledge(unpacker.number(4))
            unpacker.finish()
        else:
            raise MalformedError("a player sends no such message")

    def steer(self, character: int) -> None:
        """Give the character this tick's input."""
        intent, given = self._sim.world.get(character, Intent), self._inputs.take()
        if given:
            given.give(intent)
            self.seen, self._starved_for = given.seen, 0
            return
        self.seen, self._starved_for = self.seen + 1, self._starved_for + 1
        if self._starved_for > _COASTING * self._terms.tick_rate:
            let_go(intent)

    def is_due(self, tick: int) -> bool:
        """Players take turns, so that no tick has to serve them all."""
        assert self.player
        return not self._sent or (tick + self.player.number) % self._terms.send_every == 0

    def tell(self, character: int, census: Census, postbag: Postbag, players: Ids, radius: float, most: int) -> None:
        """Send the estate, then as much of the events and the view as the path has room for.

        Nothing is made unless it can leave at once, so no state or view waits behind an older one.
        """
        world, now, allowance = self._sim.world, self.link.clock(), self.link.allowance()
        centre = np.array(tuple(world.get(character, Transform).position))
        if self._sent and allowance < (_WORTH_SENDING if now - self._told_at < _LONGEST_PUT_OFF else 1):
            self._queue_events(owned_by(world, self._terms, character), centre, now)
            return
        inputs, time = self._inputs, world.resource(Time)
        progress = Progress(time.tick, time.seconds, inputs.used, inputs.received, inputs.spare, self._requests)
        estate = estate_of(world, self._terms, character)
        state = State(progress, estate, postbag.mail_for(estate.ids)).encode()
        self._send(state)
        room = max(allowance - len(state), len(state))  # so that a large state does not shut out the rest

        view, self._reach = census.view(centre, estate.ids, radius, most, self._reach)
        self.reel.add(view._replace(shown=view.shown[:0].copy()))
        self._queue_events(estate.ids, centre, now)
        if events := self._events.take(room - min(self._views.size_of(view), room // 3), inputs.used, now):
            self.link.send(events, reliable=True)
            room -= len(events)
        for update in self._views.updates(view, centre, players, room):
            self._send(update)
        self.link.flush()
        self._told_at = now

    def _queue_events(self, owned: list[int], centre: Place, now: float) -> None:
        if self.news:
            essential, nearby = Bulletin.joined(self.news).rows_for([*{*owned, *self._owned}], centre, self._reach)
            self._events.add(essential, nearby, self._inputs.used, now)
        self.news, self._owned = [], owned

    def _send(self, message: bytes) -> None:
        self._sent += 1
        for datagram in fragments.split(message, self._sent):
            self.link.send(datagram, reliable=False)

    def _request(self, unpacker: Unpacker, character: int) -> None:
        if (label := unpacker.number(1)) >= len(self._terms.requests):
            raise MalformedError("there is no such request")
        shape, vet = self._terms.requests[label]
        data = unpacker.take(shape.size)
        unpacker.finish()
        record = shape.records(shape.rows(data))
        if record[shape.parties[0]][0] != character:
            raise NetworkError("The client made a request for a character that is not its own.")
        if not shape.is_sound(data):
            raise MalformedError("a request has a value that its field cannot hold")
        try:
            vet(self._sim._context, record[0])
        except UsageError as error:
            raise NetworkError(str(error)) from None
        self._sim.world.send_many(shape.cls, 1, **{name: record[name] for name in shape.layout.by_name})
        self._requests += 1


def let_go(intent: Intent) -> None:
    intent.forward, intent.right, intent.up, intent.held = 0.0, 0.0, 0.0, 0
