"""A client for test_processes.py. It reads an order a line, and answers each with what it has seen."""

import json
import math
import select
import sys
import time

import numpy as np

from warband.net import connect

TIMEOUT = 90  # seconds


class Player:
    def __init__(self, client):
        self.client = client
        self.hero = client.character
        self.heard = {name: [] for name in ("cue", "hit", "whiff", "strike")}

    def tick(self, count=1):
        for _ in range(count):
            self.client.step()
            for name, events in self.heard.items():
                events += list(self.client.events(name))
            time.sleep(1 / 60)

    def until(self, done):
        deadline = time.monotonic() + TIMEOUT
        while not done():
            assert time.monotonic() < deadline
            self.tick()

    def other(self, who):
        return self.client.sim.character(who)

    def do_id(self):
        return {"id": self.hero.id}

    def do_settle(self):
        """Until the server has answered an input that was given at rest."""
        self.hero.steer()
        self.until(lambda: not self.hero.velocity.any() and not self.hero.has_tag("State.Disabled"))
        latest = self.client._prediction.sequence + 30
        self.until(lambda: self.client._prediction.last_applied >= latest)
        return {"position": self.hero.position.tolist()}

    def do_watch(self, who, at):
        self.until(lambda: self.client.world.is_alive(who) and math.dist(self.other(who).position[:2], at) < 0.02)
        self.tick(20)
        return {"position": self.other(who).position.tolist()}

    def do_dash(self):
        self.hero.press("dash")
        self.tick()
        first = self.hero.position[0]
        self.until(lambda: not self.hero.has_tag("State.Dashing"))
        return {"after_one_tick": first, "covered": self.hero.position[0]}

    def do_press(self, action):
        self.hero.press(action)
        self.tick()
        return {}

    def do_see_dashing(self, who, health):
        """Until it has this health in the middle of a dash, and its cue has come."""
        self.until(lambda: self.client.world.is_alive(who))
        seen = self.other(who)
        self.until(lambda: seen.has_tag("State.Dashing") and seen.attribute("health") == health and self.heard["cue"])
        return {}

    def do_strike(self, who):
        way = self.other(who).position - self.hero.position
        start = self.hero.position
        self.hero.steer(yaw=math.atan2(way[1], way[0]))
        self.hero.press("strike")
        self.tick(2)
        moved = float(np.linalg.norm(self.hero.position - start))
        return {"after_two_ticks": moved, "health_then": self.other(who).attribute("health")}

    def do_await(self, event, who, health):
        self.until(lambda: self.heard[event] and self.other(who).attribute("health") == health)
        return self.do_settle()

    def do_walk(self, to):
        while (distance := math.dist(self.hero.position[:2], to)) > 0.15:
            x, y = to - self.hero.position[:2]
            self.hero.steer(forward=min(distance, 1), yaw=math.atan2(y, x))
            self.tick()
        return self.do_settle()

    def obey(self, order, **given):
        return getattr(self, f"do_{order}")(**given) | {
            "dash_cues": [int(cue.entity) for cue in self.heard["cue"] if cue.tag == "Cue.Mobility.Dash"],
            "hits": [int(hit.victim) for hit in self.heard["hit"]],
            "targets": [int(strike.target) for strike in self.heard["strike"]],
        }


if __name__ == "__main__":
    with connect(sys.argv[1], timeout=TIMEOUT) as client:
        player = Player(client)
        while True:
            while not select.select([sys.stdin], [], [], 0)[0]:
                player.tick()
            print(json.dumps(player.obey(**json.loads(sys.stdin.readline()))), flush=True)
