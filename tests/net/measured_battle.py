"""A served battle, in which everything carries the tick that it is from, so that its age on a client can be read."""

from collections import defaultdict

import numpy as np

import warband as wb
from tests.net.relay import Network
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import Entity, Mut, Point, Time, component, event, i64, system
from warband.net import Server

TICKS_PER_RADIAN = 2000  # a client's yaw tells the tick of its input


@component
class Clock:
    tick: i64 = 0


@event
class NearbyEvent:
    position: Point
    serial: i64
    tick: i64
    noise: i64


@event
class PrivateEvent:
    to: Entity
    serial: i64
    tick: i64
    noise: i64


@system
def stamp_tick(clock: Mut[Clock], time: Time) -> None:
    clock.tick = time.tick


CLOCKS = wb.Feature(
    "clocks",
    systems={"effects": [stamp_tick]},
    components=lambda context, spawn: [Clock()],
    events={"nearby": NearbyEvent, "private": PrivateEvent},
    sharing=wb.Sharing(server_only=[stamp_tick], shown={Clock: ()}, private=[PrivateEvent]),
)


class MeasuredBattle(Network):
    """`ages` has, for each tick, the seconds by which each thing is out of date for the worst of the clients."""

    def __init__(self, monkeypatch, agents=300, seed=1, **options):
        self.sim = wb.Scenario.load("battle", agents=agents, extra_features=[CLOCKS]).start()
        super().__init__(Server(self.sim, **options), monkeypatch, seed)
        self.each_tick = self._observe
        self.nearby_per_tick = 0  # beside the first client
        self.private_per_tick = 1  # to it, while there are nearby events
        self.sent = {"nearby": 0, "private": 0}
        self.heard = defaultdict(list)
        self.ages = defaultdict(list)
        self._yaws = defaultdict(float)
        self._noise = np.random.default_rng(seed)

    def join(self, path, **options):
        return super().join(path, features=[CLOCKS], **options)

    def measure(self, seconds):
        self.ages.clear()
        self.run(seconds)
        return {name: np.array(ages) for name, ages in self.ages.items()}

    def _observe(self):
        sim = self.sim
        ticks = defaultdict(list)
        for client in self.clients:
            me = client.character.id
            client.character.steer(forward=0.3, yaw=sim.tick / TICKS_PER_RADIAN)
            tables = [(ids != me, *columns) for ids, *columns in client.world.query(Clock, Transform)]
            others = np.concatenate([clocks["tick"][is_other] for is_other, clocks, _ in tables])
            places = np.concatenate([transforms["position"][is_other] for is_other, _, transforms in tables])
            nearest = np.linalg.norm(places - client.character.position, axis=1).argsort()[:5]
            ticks["nearest"].append(others[nearest].mean())
            ticks["state"].append(client._latest_update.header.tick)
            self._yaws[me] = max(self._yaws[me], sim.world.get(me, Intent).yaw)  # a respawn resets it
            ticks["input"].append(self._yaws[me] * TICKS_PER_RADIAN)
            ticks["others"].append(np.median(others))
            ticks["stalest"].append(others.min())
        for name, each in ticks.items():
            self.ages[name].append((sim.tick - min(each)) / sim.tick_rate)
        if self.clients:
            self._exchange_events(self.clients[0])

    def _exchange_events(self, client):
        sim, me = self.sim, client.character.id
        for name in self.sent if any(self.sent.values()) else ():
            events = client.events(name)
            self.heard[name] += events.serial.tolist()
            self.ages[name] += ((sim.tick - events.tick) / sim.tick_rate).tolist()
        if self.nearby_per_tick:
            self._send("nearby", NearbyEvent, self.nearby_per_tick, position=sim.character(me).position)
            self._send("private", PrivateEvent, self.private_per_tick, to=me)

    def _send(self, name, cls, count, **fields):
        serials = self.sent[name] + np.arange(count)
        noise = self._noise.integers(0, 2**63, count)
        self.sim.world.send_many(cls, count, serial=serials, tick=self.sim.tick, noise=noise, **fields)
        self.sent[name] += count
