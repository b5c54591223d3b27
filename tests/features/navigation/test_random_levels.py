"""On a random level every errand ends in time: arrived if a way exists, else unreachable. Nobody falls.

A level is a grid of platforms over a void, too far apart to jump between. What joins them is chosen at random, so who
can get where is known by construction. WARBAND_SOAK=1 tries many more.
"""

import math
import os
from itertools import product

import numpy as np
import pytest

import warband as wb

SIDE = 3  # platforms
HALF = 3.5  # metres from a platform's centre to its edge
SPAN = 8  # metres between platforms
PITCH = 2 * HALF + SPAN
UPSTAIRS = 3.3  # metres: too high to drop from

CONTENT = {
    "kinds": {
        "child": {"radius": 0.2, "height": 1.2, "movement": {"walk_speed": 4}},
        "brute": {"extends": "soldier", "radius": 0.45, "height": 2.1, "movement": {"walk_speed": 6.5}},
    }
}
TAKES_LINKS = {"soldier": True, "brute": True, "child": False}


class RandomLevel:
    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.boxes = []
        self.heights = random.choice([0, 0.9, 1.8, 2.7], (SIDE, SIDE))
        self.on_foot = np.eye(SIDE * SIDE, dtype=bool)
        self.by_links = np.eye(SIDE * SIDE, dtype=bool)
        self.places = []
        self.plans = random.choice(["bare", "room", "storey"], (SIDE, SIDE))
        # A drop could be climbed from upstairs, or from another drop.
        self.takes_a_drop = self.plans != "storey"
        for x, y in product(range(SIDE), repeat=2):
            self.add_platform(x, y)
            for axis, (east, north) in enumerate([(x + 1, y), (x, y + 1)]):
                if east < SIDE and north < SIDE:
                    self.join((x, y), (east, north), axis)
        angle = random.choice([0, random.uniform(0, math.pi / 2)])
        self.rotation = np.array(
            [[math.cos(angle), math.sin(angle), 0], [-math.sin(angle), math.cos(angle), 0], [0, 0, 1]]
        )
        upright = wb.Level.from_boxes(self.boxes)
        self.level = wb.Level.from_triangles(upright.vertices @ self.rotation, upright.faces)

    def add_platform(self, x, y):
        centre = np.array([x * PITCH, y * PITCH, self.heights[x, y]])

        def box(low, high):
            self.boxes.append((centre + low, centre + high))

        box((-HALF, -HALF, -1), (HALF, HALF, 0))
        spots = [(-2.3, -2.3, 0), (2.3, -2.3, 0), (-0.8, -2.3, 0), (0.8, -2.3, 0)]
        match self.plans[x, y]:
            case "room":
                box((-2, -1, 0), (-1.8, 2, 2.8))
                box((1.8, -1, 0), (2, 2, 2.8))
                box((-2, 1.8, 0), (2, 2, 2.8))
                box((-2, -1, 0), (-0.75, -0.8, 2.8))
                box((0.75, -1, 0), (2, -0.8, 2.8))
                spots += [(-1, 1, 0), (1, 1, 0)]
            case "storey":
                for step in range(11):
                    box((-1.9 + 0.35 * step, -0.9, 0), (-1.55 + 0.35 * step, 0.9, 0.3 * (step + 1)))
                box((1.95, -0.9, UPSTAIRS - 0.2), (HALF, HALF, UPSTAIRS))
                box((-1, 1.5, UPSTAIRS - 0.2), (1.95, HALF, UPSTAIRS))
                spots += [(-0.1, 2.5, UPSTAIRS)]
        self.places += [(x * SIDE + y, centre + spot) for spot in spots]

    def join(self, one, other, axis):
        first, second = self.heights[one], self.heights[other]
        width = self.random.uniform(1.7, 3)

        def slab(start, end, height):
            low = np.array([HALF + start, -width / 2, height - 1])
            high = np.array([HALF + end, width / 2, height])
            order = [axis, 1 - axis, 2]
            corner = np.array([one[0] * PITCH, one[1] * PITCH, 0])
            self.boxes.append((corner + low[order], corner + high[order]))

        def stairs(start, end):
            count = round(abs(second - first) / 0.3) + 1
            edges = np.linspace(start, end, count + 1)
            for step, height in enumerate(np.linspace(first, second, count)):
                slab(edges[step], edges[step + 1], height)

        rows = one[0] * SIDE + one[1], other[0] * SIDE + other[1]
        lower = one if first < second else other
        kind = self.random.choice(["nothing", "stairs", "stairs", "gap", "drop"])
        if kind == "drop" and abs(first - second) > 1.5 and self.takes_a_drop[lower]:
            self.takes_a_drop[lower] = False
            slab(0, SPAN, max(first, second))
            self.by_links[rows if lower == other else rows[::-1]] = True
        elif kind == "gap" and first == second:
            gap = self.random.uniform(0.9, 2.4)
            slab(0, (SPAN - gap) / 2, first)
            slab((SPAN + gap) / 2, SPAN, first)
            self.by_links[rows] = self.by_links[rows[::-1]] = True
        elif kind != "nothing":
            stairs(0, SPAN)
            self.on_foot[rows] = self.on_foot[rows[::-1]] = True

    def reachable(self, takes_links):
        joined = self.on_foot | (self.by_links & takes_links)
        return np.linalg.matrix_power(joined.astype(float), SIDE * SIDE) > 0

    def draw_places(self, count):
        chosen = [self.places[row] for row in self.random.permutation(len(self.places))[:count]]
        return np.array([platform for platform, _ in chosen]), np.array([at for _, at in chosen]) @ self.rotation


@pytest.mark.parametrize("seed", range(200 if os.environ.get("WARBAND_SOAK") else 12))
def test_every_errand_ends_rightly_and_nobody_falls(seed):
    made = RandomLevel(seed)
    kind = list(TAKES_LINKS)[seed % 3]
    tick_rate = (60, 30)[seed // 3 % 2]
    sim = wb.Simulation(made.level, content=[CONTENT], features=["navigation"], tick_rate=tick_rate, seed=seed)
    (origins, starts), (destinations, goals) = made.draw_places(24), made.draw_places(24)
    has_way = made.reachable(TAKES_LINKS[kind])[origins, destinations]
    crowd = sim.spawn_many(kind, starts)
    crowd.go_to(goals, speed=made.random.choice([1.5, 3, 100], len(crowd)))

    sim.step(10)
    assert (crowd.goal_status == "unreachable").tolist() == (~has_way).tolist()
    crowd[~has_way].despawn()  # or they might block a door for good
    ended = [*sim.events("arrived").who]
    crowd, goals = crowd[has_way], goals[has_way]
    for _ in range(60):
        sim.step(5 * tick_rate)
        ended += [*sim.events("arrived").who, *sim.events("unreachable").who]
        assert max(sim.events("landed").speed, default=0) < 9  # a jump down the longest drop
        assert crowd.position[:, 2].min(initial=0) > -0.2
        if len(ended) >= len(crowd):
            break
    assert (crowd.goal_status == "arrived").all()
    assert sorted(ended) == sorted(crowd.id)
    assert np.linalg.norm(crowd.position - goals, axis=1).max(initial=0) < 2.5
