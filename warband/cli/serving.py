"""A dedicated server: a scenario, stepped in real time until it is stopped."""

import signal
import time
from itertools import count

from warband.cli.terminal import print_status
from warband.net import Server

_STATUS_INTERVAL = 10  # seconds
_MAX_CATCH_UP = 0.25  # seconds; a server that is further behind slows down, and does not rush


def run(server: Server, ticks: int | None) -> None:
    """Step the server in real time until Ctrl-C or SIGTERM, or for this many ticks."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rate = server.sim.tick_rate
    next_tick_at = time.perf_counter()
    busy_seconds = 0.0
    try:
        for tick in count(1) if ticks is None else range(1, ticks + 1):
            start = time.perf_counter()
            server.step()
            now = time.perf_counter()
            busy_seconds = busy_seconds + now - start
            next_tick_at = max(next_tick_at + 1 / rate, now - _MAX_CATCH_UP)
            if tick % (_STATUS_INTERVAL * rate) == 0:
                _print_server_status(server, busy_seconds / (_STATUS_INTERVAL * rate))
                busy_seconds = 0.0
            time.sleep(max(next_tick_at - now, 0))
    except KeyboardInterrupt:
        print_status("Stopped.")


def _print_server_status(server: Server, tick_seconds: float) -> None:
    if tick_seconds > 1 / server.sim.tick_rate:
        print_status(
            f"A tick takes {tick_seconds * 1000:.1f} ms, so the game runs slow. Use fewer agents, or more threads."
        )
    if playing := [player for player in server.players if player.connected]:
        print_status(f"Tick {server.sim.tick:,}: {tick_seconds * 1000:.2f} ms each, {len(playing)} playing")
    for player in playing:
        received, sent = player.bytes_per_second
        print_status(f"  Player {player.number}: in {received / 1000:.1f} kB/s, out {sent / 1000:.1f} kB/s")
