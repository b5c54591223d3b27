"""A server and a client hold no more after a while of play than before it."""

import gc
import tracemalloc

import numpy as np
import pytest

from tests.net.rig import BAD, Match, bare_player
from warband.net.protocol.inputs import Input, encode_inputs
from warband.net.replication import event_queue, view_updates
from warband.net.transport.link import CLIENT_LEFT

BUTTONS = ["strike", "dash", "jump", "mount", "strike", "dismount"]
SLACK = 40_000  # bytes, for the buffers that fill and empty


def growth(play):
    """Bytes that a third run of `play` leaves behind. The first two fill the caches and the buffers."""
    play()
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(2):
            play()
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    return sizes[1] - sizes[0]


def test_a_player_who_plays_leaves_nothing_behind_on_either_side():
    match = Match(BAD)
    match.sim.spawn_many("dummy", at=[(3, 3, 0), (-3, 3, 0)])
    client = match.link.connect()

    def play():
        for tick in range(540):
            client.character.steer(forward=1, yaw=tick / 43)
            if tick % 45 == 0:
                client.character.press(BUTTONS[tick // 45 % len(BUTTONS)])
            client.step()
            match.server.step()

    assert growth(play) < SLACK


def test_players_who_come_and_go_leave_nothing_behind():
    match = Match({}, places=np.zeros((999, 3)), linger=0.1)

    def play():
        for number in range(60):
            link = bare_player(match)
            match.server.step(4)
            assert match.server.players[-1].connected
            link.close(CLIENT_LEFT if number % 2 else "It was cut.")
        match.server.step(10)
        match.log.clear()

    assert growth(play) < SLACK
    assert match.server.players == ()


@pytest.mark.parametrize("loss", [0, 1], ids=["acknowledges no view", "gets nothing"])
def test_a_client_that_stops_listening_costs_the_server_a_bounded_amount(loss, monkeypatch):
    monkeypatch.setattr(view_updates, "_MAX_REMOVED", 100)
    monkeypatch.setattr(event_queue, "MAX_NEARBY_WAIT", 1.0)
    match = Match({})
    link = bare_player(match)
    places = [(x, y, 0) for x in range(2, 20, 2) for y in range(2, 12, 2)]
    match.server.step(4)
    match.link.loss = loss

    def play():
        for _ in range(40):
            crowd = match.sim.spawn_many("soldier", at=places)
            match.server.step(3)
            crowd.press("jump")
            match.server.step(3)
            match.sim.world.despawn(crowd.id)
            link.send(encode_inputs(1, [Input()]), reliable=False)
            link.receive()

    assert growth(play) < SLACK
    assert match.server.players[0].connected
