"""Random requests and mishaps never break an invariant, strand a rider or leak a mount."""

import math
import random
from collections import Counter

import numpy as np
import pytest

import warband as wb
from tests.features.mounts.scenes import mounts_in, riding_scene, spawn_owner, wait, zone
from warband.spatial import Volume

KINDS = ["horse", "horse", "griffin", "dolphin", "pony", "destrier"]
ASKS = ["summon"] * 5 + ["mount", "mount", "dismount", "dismount", "dismiss", "attack", "interact", "forced", "travel"]
SCENE = {
    "floor": ((-30, -30, -1), (8, 12, 0)),
    "boxes": [
        ((8, -30, -5), (30, 12, -4)),
        ((-6, -6, 0), (-5, 6, 4)),
        ((0, -9, 2.2), (4, -5, 3)),
        ((2, 4, 0), (5, 6, 0.4)),
    ],
    "volumes": [
        Volume("water", (8, -30, -4), (30, 12, -0.2)),
        zone("ForceDismount", (-12, 8, 0), (-4, 12, 9)),
        zone("NoSummon", (-12, -12, 0), (-8, -8, 9)),
    ],
    "tick_rate": 20,
    "features": ["mounts", "melee", "mobility"],
}


class Game:
    """Players who do anything at any time, and counts that the events must agree with."""

    def __init__(self, seed):
        self.sim = riding_scene({"mounts": {"calm_time": 0.2}}, seed=seed, **SCENE)
        self.rng = random.Random(seed)
        self.riders = [self.new_rider() for _ in range(8)]
        self.strays = set()
        self.sent = []
        self.riding = set()
        self.saved = None
        self.seen = Counter()

    def place(self):
        return self.rng.uniform(-10, 10), self.rng.uniform(-10, 10), 0.0

    def new_rider(self):
        return spawn_owner(self.sim, self.rng.choice(KINDS), at=self.place(), team=self.rng.randrange(2))

    def request(self, hero):
        ask = self.rng.choice(ASKS)
        revision = hero.session.revision
        target = self.rng.choice([*sorted(mounts_in(self.sim)), hero.id]) if ask == "mount" else None
        fields = {"ask": ask, "target": target, "id": self.rng.randrange(1, 9) + self.sim.tick}
        self.sent.append((hero, fields | {"revision": self.rng.choice([None, revision, max(revision - 1, 0)])}))
        hero.mount_request(**self.sent[-1][1])

    def repeat(self, _):
        hero, fields = self.rng.choice(self.sent[-30:] or [(None, None)])
        if hero in self.riders:
            hero.mount_request(**fields)

    def despawn(self, hero):
        going = self.rng.choice([hero, hero.mount or hero.companion or hero])
        self.sim.world.despawn(going.id) if self.rng.random() < 0.5 else going.despawn()
        if going == hero:
            self.riders[self.riders.index(hero)] = self.new_rider()

    def hurt(self, hero):
        victim = self.rng.choice([hero, hero.companion or hero])
        victim.apply_effect("damage", amount=self.rng.choice([5, 5, 500]))

    def rewind(self, _):
        if self.saved and self.rng.random() < 0.5:
            self.sim.restore(self.saved[0])
            self.riders, self.strays, self.riding, self.sent = (each.copy() for each in self.saved[1:])
        else:
            self.saved = (
                self.sim.snapshot(),
                *(each.copy() for each in (self.riders, self.strays, self.riding, self.sent)),
            )

    def stray(self, hero):
        self.strays.add(self.sim.spawn(self.rng.choice(KINDS), at=np.add(hero.position, (1.5, 0, 0))).id)

    def act(self):
        rng = self.rng
        weights = {
            self.request: 12,
            self.repeat: 4,
            lambda hero: hero.press(rng.choice(["mount"] * 4 + ["dismount", "strike", "jump", "jump", "dash"])): 10,
            lambda hero: hero.steer(rng.choice([0, 0, 1]), yaw=rng.uniform(0, math.tau), up=rng.uniform(-1, 1)): 6,
            lambda hero: hero.apply_effect("stun", seconds=0.1): 1,
            lambda hero: rng.choice([hero, hero.mount or hero]).teleport(self.place()): 1,
            lambda hero: hero.respawn(at=self.place()): 1.5,
            self.hurt: 1.5,
            self.despawn: 0.7,
            self.rewind: 0.3,
            self.stray: 0.3,
        }
        rng.choices(list(weights), list(weights.values()))[0](rng.choice(self.riders))

    def tick(self):
        sim = self.sim
        crowd = self.sim.crowd([hero.id for hero in self.riders])
        revisions = crowd.session.revision
        sim.step()
        sim.validate()
        changes = Counter(sim.events("session_changed").who.tolist())
        assert (crowd.session.revision - revisions).tolist() == [changes[who] for who in crowd.id]
        assert mounts_in(sim) - self.strays == {*crowd.mount, *crowd.companion} - {0} - self.strays
        for who in sim.events("dismounted").who:
            self.riding.remove(who)
        for who in sim.events("mounted").who:
            assert who not in self.riding
            self.riding.add(who)
        self.seen.update(sim.events("mount_outcome").reason.tolist() + sim.events("session_changed").new.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_anything_at_any_time(seed):
    game = Game(seed)
    for _ in range(300):
        while game.rng.random() < 0.6:
            game.act()
        game.tick()
    assert min(game.seen[each] for each in ("mounted", "dismounting", "recovering", "request_stale")) > 0

    crowd = game.sim.crowd([hero.id for hero in game.riders])
    crowd.steer()
    wait(game.sim, 5)
    assert set(crowd.session.state) <= {"on_foot", "mounted"}
    assert crowd.has_tag("State.Mounted").tolist() == (crowd.mount != 0).tolist()
    crowd.despawn()
    game.sim.step()
    assert mounts_in(game.sim) <= game.strays


def test_cavalry_is_the_same_on_two_threads_and_after_a_restore():
    scenario = wb.Scenario.load("cavalry", agents=2000)
    one = scenario.start(threads=1)
    two = scenario.start(threads=2)
    one.step(200)
    snapshot = one.snapshot()
    one.step(200)
    two.step(400)
    assert one.checksum() == two.checksum()
    one.restore(snapshot)
    one.step(200)
    one.validate()
    assert one.checksum() == two.checksum()
    assert two.event_counts()["mounted"] > 1800
    assert two.event_counts()["dismounted"] > 700
