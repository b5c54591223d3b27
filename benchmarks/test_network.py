"""What a rollback costs, and what players cost a server."""

import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import warband as wb
from benchmarks.settings import size
from benchmarks.timing import interleave, repeat, time_call
from warband.components.body import Transform
from warband.ecs import Vec3
from warband.net import Client, FaultyLink, Server, connect

REPLAYED_TICKS = 8
RATE = 60  # ticks a second
CLIENTS = size(16, quick=2)
AGENTS = size(10_000, quick=1_000)
SECONDS = size(5, quick=1)


def fight(client: Client, tick: int) -> None:
    client.character.steer(forward=1, yaw=tick / 40 + client.character.id % 97)
    if (tick + client.character.id) % 45 == 0:
        client.character.press("dash" if tick % 4 == 0 else "strike")


@pytest.mark.benchmark(group="A rollback of everyone")
def test_a_rollback_of_everyone(benchmark: BenchmarkFixture) -> None:
    sim = wb.Scenario.load("battle", agents=100).start()
    sim.step(300)
    snapshot = sim.snapshot()
    sim.step(REPLAYED_TICKS)
    expected = sim.checksum()
    repeat(benchmark, lambda: (sim.restore(snapshot), sim.step(REPLAYED_TICKS)), 1)
    assert sim.checksum() == expected
    benchmark.extra_info.update(replayed=REPLAYED_TICKS)


@pytest.mark.benchmark(group="A client's rollback")
def test_the_rollback_of_a_client(benchmark: BenchmarkFixture) -> None:
    """The server lifts the character now and then, which its client cannot predict."""
    server = Server(wb.Scenario.load("battle", agents=99).start())
    client = FaultyLink(server, round_trip=0.08).connect()

    def tick() -> tuple[float, int]:
        if server.sim.tick % 20 == 0:
            server.sim.world.get(client.character.id, Transform).position += Vec3(0, 0, 0.2)
        server.step()
        fight(client, server.sim.tick)
        before = client.statistics.replayed_ticks
        return time_call(client.step), client.statistics.replayed_ticks - before

    seconds, replayed = interleave(benchmark, 600, tick)[0].reshape(-1, 2).T
    assert client.statistics.corrections >= 10
    assert len(client.sim.crowd()) >= 100
    benchmark.extra_info.update(ns=np.median(seconds[replayed > 0]) * 1e9, replayed=np.median(replayed[replayed > 0]))


def join(server: Server, url: str) -> Client:
    joined = threading.Event()

    def serve() -> None:
        while not joined.wait(0.25):
            server.step()

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        return connect(url, timeout=120)
    finally:
        joined.set()
        thread.join()


def play_a_second(server: Server, clients: list[Client]) -> list[float]:
    """The seconds of each server tick, by its thread's CPU time, as the clients share the process."""
    seconds = []
    for _ in range(RATE):
        for client in clients:
            fight(client, server.sim.tick)
            client.step()
        start = time.thread_time()
        server.step()
        seconds.append(time.thread_time() - start)
    return seconds


@pytest.mark.benchmark(group="A server")
def test_a_server(benchmark: BenchmarkFixture) -> None:
    """Over QUIC on loopback. Bytes are UDP payloads."""
    pytest.importorskip("aioquic", reason='It needs the `net` extra. Run `pip install ".[net]"`.')
    served, alone = (wb.Scenario.load("battle", agents=AGENTS).start() for _ in range(2))
    served.step(3 * RATE)
    with Server(served) as server, ExitStack() as stack:
        url = server.listen()
        clients = []
        for _ in range(CLIENTS):
            clients.append(stack.enter_context(join(server, url)))
            for client in clients:  # so that none seems to have gone silent
                client.step()
        alone.step(served.tick + RATE)
        play_a_second(server, clients)
        before = np.array([client.statistics.bytes_in for client in clients])
        plain, ticks = interleave(
            benchmark, SECONDS, lambda: time_call(alone.step, RATE) / RATE, lambda: play_a_second(server, clients)
        )
        sent = ([client.statistics.bytes_in for client in clients] - before) / SECONDS
        assert min(len(client.sim.crowd()) for client in clients) > 150
        assert sent.max() < 100_000
    benchmark.extra_info.update(
        items=AGENTS, clients=CLIENTS, ns=ticks.mean() * 1e9, plain_ns=plain.mean() * 1e9, bytes_a_second=sent.mean()
    )
