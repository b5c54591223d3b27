"""Over real QUIC, a client stays within a second of the server on a poor path, and is sent less."""

import numpy as np
import pytest

import warband as wb
from warband.errors import NetworkError
from warband.net import FaultyLink, Server, event_queue

pytest.importorskip("aioquic")

from tests.net.relay import Path
from tests.net.watch import Watch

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


def bytes_a_second(watch, seconds):
    down = watch.relays[0].down
    before = down.offered
    watch.run(seconds)
    return (down.offered - before) / seconds


@pytest.mark.parametrize("name", PATHS)
def test_a_client_joins_and_stays_up_to_date(name, monkeypatch):
    with Watch(monkeypatch) as watch:
        client = watch.join(PATHS[name])
        assert bytes_a_second(watch, 1.5) < 2 * PATHS[name].bandwidth
        assert_up_to_date(watch.measure(4))
        assert len(client.sim.crowd()) > 180
        assert client.statistics.dropped_events == 0


def test_with_more_in_view_than_the_path_carries_each_gets_its_turn_and_the_nearest_most_often(monkeypatch):
    with Watch(monkeypatch, agents=1200, max_in_view=800) as watch:
        client = watch.join(Path(0.15, bandwidth=48_000, queue=0.2))
        watch.run(1.5)
        ages = watch.measure(3)
        assert_up_to_date(ages)
        assert ages["stalest"].max() < 2
        assert np.mean(ages["nearest"]) < np.mean(ages["others"]) - 0.05
        assert len(client.sim.crowd()) > 750


def test_a_client_on_a_poor_path_does_not_hold_back_the_others(monkeypatch):
    with Watch(monkeypatch) as watch:
        for path in (Path(0.03), Path(0.15, loss=0.1), Path(0.1, bandwidth=30_000)):
            watch.join(path)
        watch.run(1)
        assert_up_to_date(watch.measure(2))
        good, _, narrow = (player.bytes_per_second[1] for player in watch.server.players)
        assert good > 40_000 > narrow


def test_after_an_outage_a_client_catches_up_and_misses_no_event(monkeypatch):
    with Watch(monkeypatch) as watch:
        client = watch.join(path := Path(0.15))
        watch.sparks_a_tick = 1
        watch.run(1)
        path.loss = 1
        watch.run(3)
        path.loss = 0
        watch.run(1)
        ages = watch.measure(2)
        assert max(ages["state"].max(), ages["input"].max()) < 0.5
        assert ages["stalest"][-1] < 0.5
        watch.sparks_a_tick = 0
        watch.run(0.5)
        for name, count in watch.sent.items():
            assert watch.heard[name] == list(range(count))
        assert client.statistics.dropped_events == 0


def test_the_rate_falls_with_the_path_and_recovers_with_it(monkeypatch):
    with Watch(monkeypatch) as watch:
        watch.join(path := Path(0.1))
        watch.run(1)
        full = bytes_a_second(watch, 1)
        path.bandwidth, path.queue = full / 3, 0.5
        watch.run(2)
        assert bytes_a_second(watch, 2) < full / 2.5
        path.bandwidth = float("inf")
        watch.run(3)
        assert bytes_a_second(watch, 1) > 0.9 * full


def test_a_flood_of_events_delays_neither_the_state_nor_the_players_own_and_the_dropped_are_counted(monkeypatch):
    with Watch(monkeypatch, agents=2) as watch:
        client = watch.join(Path(0.15, loss=0.1))
        watch.sparks_a_tick = 200  # at least 96 kB a second
        watch.run(4.5)
        ages = watch.measure(3)
        assert_up_to_date(ages)
        assert max(np.median(ages["spark"]), np.percentile(ages["letter"], 95)) < 1
        watch.sparks_a_tick = 0
        watch.run(2)
        sparks = watch.heard["spark"]
        assert watch.heard["letter"] == list(range(watch.sent["letter"]))
        assert sparks == sorted(set(sparks))
        assert 0 < watch.sent["spark"] - len(sparks) <= client.statistics.dropped_events


def test_a_client_whose_own_events_cannot_get_through_is_told_and_keeps_its_character(monkeypatch):
    monkeypatch.setattr(event_queue, "MAX_ESSENTIAL_WAIT", 1.0)
    with Watch(monkeypatch, agents=2) as watch:
        watch.join(Path(0.05, bandwidth=20_000, queue=0.2))
        watch.letters_a_tick = 200
        watch.sparks_a_tick = 1
        with pytest.raises(NetworkError, match="The connection is too slow"):
            watch.run(5)
        assert [player.connected for player in watch.server.players] == [False]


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
