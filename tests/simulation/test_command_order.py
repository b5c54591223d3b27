"""Commands between two ticks act in the order given: as they do with a tick after each, but for the time."""

import itertools

import pytest

import warband as wb

CONTENT = {
    "effects": {
        "tough": {"duration": 50, "plus": {"max_health": 50}},
        "daze": {"duration": 50, "grants": ["State.Disabled"]},
    },
    "equipment": {"hat": {"slot": "head", "grants": ["Look.Hatted"]}},
}
COMMANDS = {
    "apply": lambda hero: hero.apply_effect("tough"),
    "remove": lambda hero: hero.remove_effect("tough"),
    "hurt": lambda hero: hero.apply_effect("damage", amount=60),
    "equip": lambda hero: hero.equip("hat"),
    "unequip": lambda hero: hero.unequip("hat"),
    "respawn": lambda hero: hero.respawn(at=(-20, 0, 0), yaw=1),
    "teleport": lambda hero: hero.teleport((20, 0, 0), yaw=2),
    "teleport as it faces": lambda hero: hero.teleport((0, 20, 0)),
    "launch": lambda hero: hero.launch((0, 0, 9), set_vertical=True),
    "start": lambda hero: hero.start_motion("constant", 5, velocity=(0, -3, 0), additive=True),
    "stop": lambda hero: hero.stop_motion(),
}


@pytest.fixture(scope="module")
def arena(flat_level):
    sim = wb.Simulation(flat_level, features=["mobility"], content=[CONTENT], tick_rate=1000)
    hero = sim.spawn("soldier", at=(0, 0, 0))
    sim.step(3)
    return sim, hero, sim.snapshot()


def outcome(arena, names, ticks_between):
    sim, hero, start = arena
    sim.restore(start)
    for name in names:
        COMMANDS[name](hero)
        sim.step(ticks_between)
    sim.step(40)
    return [*hero.position, hero.yaw, hero.attribute("health"), hero.attribute("max_health"), hero.wears("hat")]


def test_any_three(arena):
    for names in itertools.product(COMMANDS, repeat=3):
        if names.count("hurt") < 2:  # a death stops a body only on the tick after it
            assert outcome(arena, names, 0) == pytest.approx(outcome(arena, names, 1), abs=0.03), names


@pytest.mark.parametrize("start", [lambda hero: hero.press("dash"), lambda hero: hero.activate("dash")])
def test_an_ability_meets_the_effects_before_it_and_not_those_after(arena, start):
    sim, hero, before = arena
    for is_dazed_first in (True, False):
        sim.restore(before)
        for command in (lambda hero: hero.apply_effect("daze"), start)[:: 1 if is_dazed_first else -1]:
            command(hero)
        sim.step()
        assert len(sim.events("ability_refused")) == is_dazed_first


def test_steering_after_a_teleport_keeps_its_yaw(arena):
    sim, hero, before = arena
    sim.restore(before)
    hero.teleport((9, 9, 0), yaw=2)
    hero.steer(yaw=-1)
    sim.step(1000)
    assert hero.yaw == pytest.approx(-1)


def test_the_events_of_flushed_commands_come_once_with_the_next_step(arena, tmp_path):
    sim, hero, before = arena
    sim.restore(before)
    hero.apply_effect("damage", amount=500)
    hero.respawn()
    waiting = sim.snapshot()
    sim.save(tmp_path / "a.warband")
    loaded = wb.Simulation.load(tmp_path / "a.warband")
    loaded.step()
    assert len(loaded.events("kill")) == 1
    for _ in range(2):
        sim.restore(waiting)
        counts = [len(sim.events("kill"))]
        for _ in range(2):
            sim.step(5)
            counts.append(len(sim.events("kill")))
        assert (counts, hero.attribute("health")) == ([0, 1, 0], 100)


def test_a_command_that_is_refused_flushes_nothing(arena):
    sim, hero, before = arena
    sim.restore(before)
    hero.remove_effect("tough")
    checksum = sim.checksum()
    with pytest.raises(wb.WarbandError):
        hero.apply_effect("tuff")
    assert sim.checksum() == checksum
