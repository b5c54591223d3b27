"""What a rollback costs, and what 16 players cost a server in a battle of 10,000."""

import threading
import time

import numpy as np
import pytest

import warband as wb
from warband.net import FaultyLink, Server, connect

REPLAYED = 8  # ticks
CLIENTS = 16


def fight(client, tick):
    client.character.steer(forward=1, yaw=tick / 40 + client.character.id % 97)
    if (tick + client.character.id) % 45 == 0:
        client.character.press("dash" if tick % 4 == 0 else "strike")


def test_rolling_back_100_characters_that_are_all_simulated(compare):
    sim = wb.Scenario.load("battle", agents=100).start()
    sim.step(300)
    moment = sim.snapshot()
    sim.step(REPLAYED)
    expected = sim.checksum()

    def roll_back():
        sim.restore(moment)
        sim.step(REPLAYED)

    compare("rollback of 8 ticks, 100 characters", "warband", 1, roll_back, rounds=200)
    assert sim.checksum() == expected


def test_rolling_back_a_client_among_100_characters(compare):
    server = Server(wb.Scenario.load("battle", agents=99).start())
    client = FaultyLink(server, round_trip=0.04).connect()
    prediction = client._prediction
    for tick in range(400):
        fight(client, tick)
        client.step()
        server.step()
        if tick > 300 and len(prediction.steps) == REPLAYED:
            break
    prediction._roll_back(client._state)
    expected = client.character.position

    compare(
        "rollback of 8 ticks, a client among 100",
        "warband",
        1,
        lambda: prediction._roll_back(client._state),
        rounds=200,
    )
    assert (len(prediction.steps), len(client.sim.crowd()) >= 100) == (REPLAYED, True)
    assert (client.character.position == expected).all()


def join(server, url):
    joined = threading.Event()

    def serve():
        while not joined.wait(0.25):
            server.step()

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        return connect(url, timeout=120)
    finally:
        joined.set()
        thread.join()


def test_serving_16_clients_in_a_battle_of_10000(benchmark, record):
    """Over QUIC on loopback. Bytes are UDP payloads, and a second is 60 ticks. Times are of the stepping thread."""
    pytest.importorskip("aioquic")
    sim = wb.Scenario.load("battle", agents=10_000).start()
    sim.step(180)
    with Server(sim) as server:
        url, clients, serving, playing = server.listen(), [], [], []
        for _ in range(CLIENTS):
            clients.append(join(server, url))
            for client in clients:  # so that none seems to have gone silent
                client.step()

        def play(ticks):
            for _ in range(ticks):
                began = time.thread_time()
                for client in clients:
                    fight(client, sim.tick)
                    client.step()
                between = time.thread_time()
                server.step()
                playing.append((between - began) / CLIENTS)
                serving.append(time.thread_time() - between)

        play(60)
        before = [client.statistics for client in clients]
        benchmark.pedantic(play, (300,), rounds=1)
        after = [client.statistics for client in clients]
        down, up = (
            np.array([getattr(new, name) - getattr(old, name) for old, new in zip(before, after, strict=True)]) / 5
            for name in ("bytes_in", "bytes_out")
        )
        in_view = [len(client.sim.crowd()) for client in clients]
        for client in clients:
            client.close()
    began = time.thread_time()
    sim.step(120)
    record("a tick of 10,000 with 16 clients", "no clients", (time.thread_time() - began) / 120)
    record("a tick of 10,000 with 16 clients", "warband", float(np.mean(serving[-300:])))
    record("a client's tick in that battle", "warband", float(np.mean(playing[-300:])))
    benchmark.extra_info |= {"most_kB_per_s_down": down.max() / 1000, "most_kB_per_s_up": up.max() / 1000}
    print(f"\nkB/s a client: down {down.mean() / 1000:.1f}, at most {down.max() / 1000:.1f}; up {up.max() / 1000:.1f}")
    assert min(in_view) > 150
    assert (down + up).max() < 100_000
