"""One side of an exchange between two systems: `write FOLDER`, `read FOLDER`, or `serve COMMAND...`.

The command is that of the other system's Python, which joins the game as a client.
"""

import select
import subprocess
import sys
import time
from pathlib import Path

import warband as wb

DELIVERY_SECONDS = 0.05  # for a tick's input to reach the server, even from an emulator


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


def serve(*python):
    """Each side waits for the other after each tick, so that neither's speed matters."""
    from warband.net import Server

    sim = wb.Scenario.load("duel", agents=0).start()
    with Server(sim) as server:
        command = [*python, __file__, "join", server.listen()]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
            while not select.select([client.stdout], [], [], 1 / 60)[0]:
                server.step()
            for line in client.stdout:
                time.sleep(DELIVERY_SECONDS)
                server.step()
                print(file=client.stdin, flush=True)
                predicted = line.strip()
        assert client.returncode == 0
        assert predicted == str(sim.crowd()[0].position.tolist())


def join(url):
    """A run along a curve, with jumps. The server must find the character just where the client has predicted it."""
    from warband.net import connect

    with connect(url, timeout=120) as client:
        hero = client.character
        for tick in range(180):
            hero.steer(forward=30 <= tick < 120, yaw=tick * 0.02)
            if tick in (40, 100):
                hero.press("jump")
            client.step()
            print(hero.position.tolist(), flush=True)
            input()
        assert abs(hero.position[:2]).max() > 1
        assert client.statistics.corrections == 0, client.statistics


if __name__ == "__main__":
    {"write": write, "read": read, "serve": serve, "join": join}[sys.argv[1]](*sys.argv[2:])
