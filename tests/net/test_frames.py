"""Frames of reference over the network: others are shown, and hit, on their platforms and their own way up."""

import math

import numpy as np
import pytest

import warband as wb
from tests.net.rig import BAD, CLEAN, Match
from warband.components.body import Master
from warband.components.items import Loot, Prop
from warband.components.movement import InheritedVelocity
from warband.spatial import Platform

DECK = ((-20, -20, -1), (20, 20, 0))
MOTIONS = {
    "ferry": {"path": [(0, 400, 0)], "speed": 8},
    "fast ferry": {"path": [(0, 2000, 0)], "speed": 40},
    "lift": {"path": [(0, 0, 200)], "speed": 3},
    "shuttle": {"path": [(0, 2, 1)], "speed": 4, "pause": 0.2},
    "turntable": {"spin": 0.5},
}


def aboard(motion, link=CLEAN, boxes=()):
    """A match on a platform, its client, and that client's character on the server."""
    level = wb.Level.from_boxes([((-300, -300, -9), (300, 300, -8)), *boxes])
    level = level.with_(platforms=[Platform(*DECK, **MOTIONS[motion])])
    match = Match(link, level=level, features=None)
    client = match.join()
    real = match.real(client)
    if motion == "lift":  # which rose while the client was joining
        real.teleport((0, 0, MOTIONS[motion]["speed"] * match.sim.tick / match.sim.tick_rate))
        match.run(30)
    return match, client, real


def on_deck(motion, sim, position):
    """Where a point that is fixed to the deck was at first, but for the deck's travel."""
    angle = -MOTIONS[motion].get("spin", 0) * sim.tick / sim.tick_rate
    x, y, z = position
    return np.array([x * math.cos(angle) - y * math.sin(angle), x * math.sin(angle) + y * math.cos(angle), z])


@pytest.mark.parametrize(("motion", "link"), [("ferry", BAD), ("lift", BAD), ("shuttle", CLEAN), ("turntable", CLEAN)])
def test_passengers_and_items_are_shown_where_they_are_on_the_deck(motion, link):
    match, client, real = aboard(motion, link)
    other = match.sim.spawn("dummy", at=np.add(real.position, (8, 0, 0)), team=1)
    match.sim.spawn_loot("explosive_round", np.add(real.position, (0, 5, 0)))
    match.sim.spawn_prop("crate", np.add(real.position, (-4, 0, 0)))
    match.run(60)

    def places(sim, me):
        items = [rows["position"][0] for cls in (Loot, Prop) for ids, rows in sim.world.query(cls) if len(ids)]
        return [on_deck(motion, sim, each - me.position) for each in [sim.character(other.id).position, *items]]

    for _ in range(40):
        match.run()
        expected = places(match.sim, real)
        assert len(expected) == 3
        np.testing.assert_allclose(places(client.sim, client.character), expected, atol=0.02)
        drawn = client.poses([real.id, other.id])
        offset = on_deck(motion, client.sim, drawn.positions[1] - drawn.positions[0])
        np.testing.assert_allclose(offset, expected[0], atol=0.02)
        turned = (drawn.yaws[1] - other.yaw) - MOTIONS[motion].get("spin", 0) * (client.sim.tick - match.sim.tick) / 60
        assert abs(math.remainder(turned, math.tau)) < 0.03


@pytest.mark.parametrize("motion", ["fast ferry", "lift", "turntable"])
def test_a_shot_at_where_a_passenger_is_shown_hits(motion, tmp_path):
    match, client, real = aboard(motion)
    real.equip("pistol")
    target = match.sim.spawn("soldier", at=np.add(real.position, (5, -4, 0)), team=1)
    client.character.hold("aim")
    match.run(20)
    target.steer(forward=1, yaw=math.pi / 2)  # so that it is over a metre from where it is shown
    match.run(40)
    x, y, _ = client.sim.character(target.id).position - client.character.position
    client.character.steer(yaw=math.atan2(y, x))
    client.character.press("fire")
    with match.sim.record(tmp_path / "shot.replay"):
        match.run(40)
    assert target.attribute("health") == 75
    assert wb.Simulation.replay(tmp_path / "shot.replay").checksum() == match.sim.checksum()


@pytest.mark.parametrize("motion", ["fast ferry", "lift"])
def test_a_strike_and_a_jump_on_a_platform_are_predicted(motion):
    match, client, real = aboard(motion)
    target = match.sim.spawn("dummy", at=np.add(real.position, (4, 1, 0)), team=1)
    match.run(40)
    before = client.statistics.corrections
    client.character.press("strike")
    match.run(70)
    client.character.steer(forward=1)  # against the target
    match.run(30)
    client.character.steer()
    client.character.press("jump")
    match.run(20)
    inherited = [sim.world.get(real.id, InheritedVelocity).value for sim in (client.sim, match.sim)]
    assert inherited[0] == inherited[1]
    assert inherited[0].length() == pytest.approx(MOTIONS[motion]["speed"])
    match.run(60)
    assert target.attribute("health") == 66
    assert client.statistics.corrections == before


def test_a_jumper_and_a_rider_stay_with_the_deck_and_one_ashore_stays_ashore():
    match, client, real = aboard("ferry", boxes=[((25, -100, -1), (35, 100, 0))])
    jumper, rider = (match.sim.spawn("soldier", at=np.add(real.position, (x, 0, 0))) for x in (18, -8))
    ashore = match.sim.spawn("dummy", at=(30, 20, 0))
    rider.press("mount")
    match.run(150)
    jumper.steer(forward=1, yaw=0)  # over the side
    match.until(lambda: jumper.position[0] > 19.3)
    jumper.press("jump")
    seen = client.sim.character
    heights = []
    for _ in range(50):
        match.run()
        heights.append(seen(jumper.id).position[2])
        for each in (jumper, rider, rider.mount):
            shown = seen(each.id).position[1] - client.character.position[1]
            assert shown == pytest.approx(each.position[1] - real.position[1], abs=0.02)
        np.testing.assert_allclose(seen(ashore.id).position, ashore.position, atol=0.01)
    assert max(heights) > 0.5
    assert seen(jumper.id).position[0] > 20.5


def test_only_its_owner_is_told_whose_a_companion_is():
    match = Match(features=None, kind="hero")
    owner, other = match.join(), match.join()
    match.real(owner).grant_mount("destrier")
    owner.character.select_mount("destrier")
    owner.character.press("mount")
    match.run(120)
    companion = match.real(owner).companion.id
    assert owner.world.get(companion, Master).who == owner.character.id
    assert not other.world.has(companion, Master)


@pytest.mark.parametrize(
    ("down", "own", "foe"), [((0, 0, 1), (0, 0, -1), (4, 1, -1)), ((-1, 0, 0), (50, 0, 0), (50, 1, -4))]
)
def test_others_are_sensed_and_struck_their_own_way_up(down, own, foe):
    match = Match(boxes=[((49, -20, -20), (50, 20, 20))], places=[(0, 0, 0)], features=None)
    lift = (0, 0, 10) if down[0] else (0, 0, 0)  # on the wall, clear of the floor
    client = match.join()
    real = match.real(client)
    target = match.sim.spawn("dummy", at=(9, 9, 0), team=1)
    for each, place in ((real, own), (target, foe)):
        each.set_gravity(down)
        each.teleport(np.add(place, lift))
    match.run(60)
    assert client.character.sense_of(client.sim.character(target.id)) == real.sense_of(target) == "sight"
    before = client.statistics.corrections
    client.character.press("strike")
    match.run(90)
    assert target.attribute("health") == 66
    assert client.statistics.corrections == before
