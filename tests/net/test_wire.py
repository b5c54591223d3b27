"""The decoders, against damaged messages. Each is taken or refused with a Warband error, and nothing else happens."""

import random
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.net.rig import Match
from warband.errors import NetworkError, WarbandError
from warband.net.protocol import fragments
from warband.net.protocol.handshake import Hello
from warband.net.protocol.inputs import Input, decode_inputs, encode_inputs
from warband.net.protocol.wire import (
    MAX_DATAGRAM,
    VERSION,
    MessageKind,
    Unpacker,
    deflate_message,
    inflate_message,
    pack_rows,
)
from warband.net.replication import predicted_state

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
DEFLATED = (MessageKind.INPUTS, MessageKind.STATE, MessageKind.VIEW, MessageKind.EVENTS)
EXTREMES = [b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0\0\x80\x7f", b"\0\0\xc0\x7f", b"\0\0\0\x80", b"\x01"]


def damaged(message, rng):
    """Mostly beneath the compression, as a checksum would not stop someone who meant it."""
    inside = message[0] in DEFLATED and rng.random() < 0.9
    body = bytearray(zlib.decompress(message[1:], -15) if inside else message)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(body) + 1)
        way = rng.random()
        patch = rng.choice([*EXTREMES, rng.randbytes(1), rng.randbytes(1), rng.randbytes(4)])
        if way < 0.9:
            body[at : at + len(patch)] = patch[: len(body) - at]
        elif way < 0.95:
            del body[at:]
        else:
            body[at:at] = patch
    return deflate_message(MessageKind(message[0]), bytes(body)) if inside else bytes(body)


def play_randomly(hero, tick):
    hero.steer(forward=1, yaw=tick / 9)
    if tick % 12 == 0:
        hero.press(["dash", "strike", "jump", "jump", "dismount"][tick // 12 % 5])


def test_no_damaged_message_stops_the_server_or_spoils_its_world():
    match = Match({}, features=None, kind="hero", places=[(3 * n % 50, 0, 0) for n in range(999)])
    rng = random.Random(1)
    honest = match.join()
    hello = Hello(match.server._token).encode()
    ready = bytes([MessageKind.READY]) + match.server._schema.digest()
    dropped = 0
    for trial in range(150):
        link = match.link._open()
        for message in (hello, ready):
            link.send(damaged(message, rng) if rng.random() < 0.05 else message, reliable=True)
        match.server.step()
        if not link.closed and len(match.server.players) == 2:
            type_index = rng.randrange(len(match.server._schema.requests))
            codec = match.server._schema.requests[type_index].codec
            record = np.zeros(1, codec.layout.dtype)
            for name in {"ask", "id"} & set(codec.layout.dtype.names):
                record[name] = rng.randint(1, 6)
            record["who"] = match.server.players[1].character.id
            inputs = [Input(1, -1, 1, trial, rng.getrandbits(9), rng.getrandbits(9), match.sim.tick - 5)] * 3
            valid = [encode_inputs(1, inputs), bytes([MessageKind.REQUEST, type_index]) + record.tobytes() + bytes(4)]
            link.send(damaged(rng.choice(valid), rng), reliable=True)
            honest.step()
            match.server.step(6)
        dropped += bool(link.closed)
        link.close("The client left.")
        match.server.step()
        assert len(match.server.players) == 1
    assert 30 < dropped < 130
    match.sim.validate()
    match.run(30)
    assert np.linalg.norm(honest.character.position - match.real(honest).position) < 0.02


def test_no_damaged_message_does_a_client_more_harm_than_an_error(monkeypatch):
    monkeypatch.setattr(predicted_state, "MAX_SLOTS", 2**16)  # so that a damaged id takes no time to make room for
    match = Match({}, places=[(0, 0, 0)] * 99)
    rng = random.Random(2)
    match.sim.spawn_many("soldier", at=[(2, 2 * n - 9, 0) for n in range(10)], team=9)
    outcomes = {"taken": 0, "refused": 0}
    for trial in range(6):
        client = match.link.connect()
        if trial % 2:
            client.character.press("mount")
        receive, close = client._link.receive, client._link.close
        client._link.close = lambda reason: None  # so that one client can be tried many times
        for tick in range(100):
            hurt = tick > 20 and tick % 2
            client._link.receive = lambda r=receive, h=hurt: [damaged(each, rng) if h else each for each in r()]
            try:
                play_randomly(client.character, tick)
                client.step()
                client.poses(), client.events("cue")
                outcomes["taken"] += hurt
            except WarbandError:
                outcomes["refused"] += 1
            match.server.step()
        close("The client left.")
    assert min(outcomes.values()) > 15


@seeded
@given(st.integers(0, 40), st.integers(1, 30), st.integers(1, 256), st.integers(0, 99))
def test_rows_come_back_as_they_went(count, width, variety, seed):
    rows = np.random.default_rng(seed).integers(0, variety, (count, width), np.uint8)
    unpacker = Unpacker(pack_rows(rows))
    assert np.array_equal(unpacker.read_rows(width), rows)
    unpacker.expect_end()


@seeded
@given(st.integers(MAX_DATAGRAM + 1, 9000), st.integers(0, 99))
def test_a_long_message_arrives_once_in_any_order_with_any_one_fragment_lost(length, seed):
    rng = random.Random(seed)
    reassembler = fragments.Reassembler()
    message = rng.randbytes(length)
    parts = fragments.split(message, seed)
    assert max(map(len, parts)) <= MAX_DATAGRAM
    rng.shuffle(parts)
    assert [reassembler.add(part) for part in parts[2:] * 2] == [None] * (2 * len(parts) - 4)
    assert [reassembler.add(parts[at]) for at in (1, 1, 0)] == [message, None, None]


@seeded
@given(st.binary(max_size=80))
def test_any_bytes_are_decoded_or_refused(data):
    for decode in (Hello.decode, fragments.Reassembler().add, inflate_message):
        try:
            decode(data)
        except NetworkError:
            pass


def test_a_message_that_unpacks_to_too_much_is_refused():
    with pytest.raises(NetworkError, match="wrong length"):
        decode_inputs(deflate_message(MessageKind.INPUTS, bytes(10**6)), None)


def test_an_input_older_than_the_history_changes_nothing():
    def checksum(resend):
        match = Match({})
        client = match.join()
        match.run(150)
        if resend:
            client._link.send(encode_inputs(3, [Input(forward=1, pressed=0b111)]), reliable=False)
        match.run(20)
        assert match.server.players[0].connected
        return match.sim.checksum()

    assert checksum(resend=True) == checksum(resend=False)


def test_the_messages_of_this_version_stay_as_they_are():
    """If this fails, the format has changed: raise `VERSION`, and the table in docs/network.md."""
    match = Match({})
    client = match.link.connect()
    assert VERSION == 4
    assert Hello(b"t" * 16).encode() == b"\x01WBND\x04\x00" + b"t" * 16 + bytes(16)
    body = inflate_message(encode_inputs(7, [Input(1, -1, 0, 2, 3, 4, 1)])).read_rest()
    controls = "0000803f000080bf000000000000004003000000000000000400000000000000000000000000f03f"
    assert body.hex() == "0700000001" + controls + "000000"
    match.sim.spawn("dummy", at=(1, 2, 0))
    match.server.step(3)
    state, view = (inflate_message(each).read_rest() for each in client._link.receive())
    assert int.from_bytes(state[:4], "little") == int.from_bytes(view[:4], "little") == 3
    assert state[26:35] == b"\x01" + client.character.id.to_bytes(8, "little")
    assert view[4:40].hex() == "0002000000000000" + "0004000000000000" + "00" * 8 + "01000000" + "0200000000000000"
