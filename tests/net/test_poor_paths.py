"""Over real QUIC, a client stays within a second of the server on a poor path, and is sent less."""

import numpy as np
import pytest

import warband as wb
from warband.errors import NetworkError
from warband.net import FaultyLink, Server
from warband.net.replication import event_queue

pytest.importorskip("aioquic")

from tests.net.measured_battle import MeasuredBattle
from tests.net.relay import Path

PATHS = {
    "10% loss": Path(0.15, loss=0.1),
    "20% loss": Path(0.15, loss=0.2),
    "far": Path(0.4, loss=0.1),
    "bursts and jitter": Path(0.15, loss=0.1, burst=4, jitter=0.03),
    "narrow, with a deep queue": Path(0.1, bandwidth=24_000),
    "narrow, with a shallow queue": Path(0.05, bandwidth=24_000, queue=0.1),
}


def assert_up_to_date(ages):
    assert ages["state"].max() < 1
    assert ages["input"].max() < 1
    assert np.percentile(ages["others"], 95) < 1
    assert np.median(ages["stalest"]) < 1


def bytes_a_second(battle, seconds):
    down = battle.relays[0].down
    before = down.offered
    battle.run(seconds)
    return (down.offered - before) / seconds


@pytest.mark.parametrize("name", PATHS)
def test_a_client_joins_and_stays_up_to_date(name, monkeypatch):
    with MeasuredBattle(monkeypatch) as battle:
        client = battle.join(PATHS[name])
        assert bytes_a_second(battle, 1.5) < 2 * PATHS[name].bandwidth
        assert_up_to_date(battle.measure(4))
        assert len(client.sim.crowd()) > 180
        assert client.statistics.dropped_events == 0


def test_with_more_in_view_than_the_path_carries_each_gets_its_turn_and_the_nearest_most_often(monkeypatch):
    with MeasuredBattle(monkeypatch, agents=1200, max_in_view=800) as battle:
        client = battle.join(Path(0.15, bandwidth=54_000, queue=0.2))
        battle.run(1.5)
        ages = battle.measure(3)
        assert_up_to_date(ages)
        assert ages["stalest"].max() < 2
        assert np.mean(ages["nearest"]) < np.mean(ages["others"]) - 0.05
        assert len(client.sim.crowd()) > 750


def test_a_client_on_a_poor_path_does_not_hold_back_the_others(monkeypatch):
    with MeasuredBattle(monkeypatch) as battle:
        for path in (Path(0.03), Path(0.15, loss=0.1), Path(0.1, bandwidth=30_000)):
            battle.join(path)
        battle.run(1)
        assert_up_to_date(battle.measure(2))
        good, _, narrow = (player.bytes_per_second[1] for player in battle.server.players)
        assert good > 40_000 > narrow


def test_after_an_outage_a_client_catches_up_and_misses_no_event(monkeypatch):
    with MeasuredBattle(monkeypatch) as battle:
        client = battle.join(path := Path(0.15))
        battle.nearby_per_tick = 1
        battle.run(1)
        path.loss = 1
        battle.run(3)
        path.loss = 0
        battle.run(1)
        ages = battle.measure(2)
        assert max(ages["state"].max(), ages["input"].max()) < 0.5
        assert ages["stalest"][-1] < 0.5
        battle.nearby_per_tick = 0
        battle.run(0.5)
        for name, count in battle.sent.items():
            assert battle.heard[name] == list(range(count))
        assert client.statistics.dropped_events == 0


def test_the_rate_falls_with_the_path_and_recovers_with_it(monkeypatch):
    with MeasuredBattle(monkeypatch) as battle:
        battle.join(path := Path(0.1))
        battle.run(1)
        full = bytes_a_second(battle, 1)
        path.bandwidth = full / 3
        path.queue = 0.5
        battle.run(2)
        assert bytes_a_second(battle, 2) < full / 2.5
        path.bandwidth = float("inf")
        battle.run(3)
        assert bytes_a_second(battle, 1) > 0.9 * full


def test_a_flood_of_events_delays_neither_the_state_nor_the_players_own_and_the_dropped_are_counted(monkeypatch):
    with MeasuredBattle(monkeypatch, agents=2) as battle:
        client = battle.join(Path(0.15, loss=0.1))
        battle.nearby_per_tick = 200  # at least 96 kB a second
        battle.run(4.5)
        ages = battle.measure(3)
        assert_up_to_date(ages)
        assert max(np.median(ages["nearby"]), np.percentile(ages["private"], 95)) < 1
        battle.nearby_per_tick = 0
        battle.run(2)
        nearby = battle.heard["nearby"]
        assert battle.heard["private"] == list(range(battle.sent["private"]))
        assert nearby == sorted(set(nearby))
        assert 0 < battle.sent["nearby"] - len(nearby) <= client.statistics.dropped_events


def test_a_client_whose_own_events_cannot_get_through_is_told_and_keeps_its_character(monkeypatch):
    monkeypatch.setattr(event_queue, "MAX_ESSENTIAL_WAIT", 1.0)
    with MeasuredBattle(monkeypatch, agents=2) as battle:
        battle.join(Path(0.05, bandwidth=20_000, queue=0.2))
        battle.private_per_tick = 200
        battle.nearby_per_tick = 1
        with pytest.raises(NetworkError, match="The connection is too slow"):
            battle.run(5)
        assert [player.connected for player in battle.server.players] == [False]


def test_a_faulty_link_carries_less_as_it_gets_worse_as_a_real_one_does():
    server = Server(wb.Scenario.load("battle", agents=300).start())
    link = FaultyLink(server, round_trip=0.15)
    client = link.connect()

    def sent(loss, seconds):
        link.loss = loss
        for _ in range(seconds * 60):
            client.step()
            server.step()
        return server.players[0].bytes_per_second[1]

    full = sent(0, 2)
    assert sent(0.3, 4) < full / 2
    assert sent(0, 4) > 0.8 * full
