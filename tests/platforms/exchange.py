"""One side of an exchange between two systems: `write FOLDER`, `read FOLDER`, or `join URL` of a served `duel`."""

import sys
import time
from pathlib import Path

import warband as wb


def write(folder):
    sim = wb.Scenario.load("battle", agents=100, seed=9).start()
    sim.step(50)
    sim.save(Path(folder, "battle.warband"))
    with sim.record(Path(folder, "battle.recording")):
        sim.step(150)
    Path(folder, "checksum").write_text(sim.checksum())


def read(folder):
    loaded = wb.Simulation.load(Path(folder, "battle.warband"))
    loaded.step(150)
    replayed = wb.Simulation.replay(Path(folder, "battle.recording"))
    assert loaded.checksum() == replayed.checksum() == Path(folder, "checksum").read_text()


def join(url):
    """A run in a circle, with jumps. The server must find the character just where the client has predicted it."""
    from warband.net import connect

    with connect(url, timeout=120) as client:
        hero = client.character
        start = hero.position
        furthest = 0
        for tick in range(240):
            hero.steer(forward=tick < 120, yaw=tick * 0.07)
            if tick % 50 == 10:
                hero.press("jump")
            client.step()
            furthest = max(furthest, abs(hero.position - start).max())
            time.sleep(1 / 60)
        assert furthest > 1
        assert client.statistics.corrections == 0, client.statistics


if __name__ == "__main__":
    {"write": write, "read": read, "join": join}[sys.argv[1]](sys.argv[2])
