"""What a game of one's own needs: grids, spawning by (x, y), unions of crowds, setting attributes and cooldowns."""

import numpy as np
import pytest

import warband as wb
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.ecs import component
from warband.errors import EntityError, LevelError, UsageError
from warband.spatial import Platform

CONTENT = {
    "abilities": {"dash": {"cooldown": 0.51}},
    "attributes": {f"stat_{number}": {"base": number, "max": 50} for number in range(10)},
    "effects": {"haste": {"duration": 9, "plus": {"move_speed": 1}}},
    "kinds": {"crate": {"radius": 0.5, "height": 1}},
}


@component
class Marked:
    pass


@pytest.fixture
def sim(flat_level):
    return wb.Simulation(flat_level, features=["mobility"], content=[CONTENT])


@pytest.fixture
def crowd(sim):
    return sim.spawn_many("soldier", at=[(0, 3 * row) for row in range(6)])


def test_a_grid_is_the_level_of_its_map_file(tmp_path):
    blocked = np.random.default_rng(1).random((7, 11)) < 0.3
    rows = ["".join(".@"[cell] for cell in row) for row in blocked.tolist()]
    (tmp_path / "a.map").write_text("\n".join(["type octile", "height 7", "width 11", "map", *rows]))
    level = wb.Level.from_grid(blocked, cell=2, height=4)
    assert level.digest == wb.Level.load(tmp_path / "a.map", scale=2, height=4).digest
    assert level.digest == wb.Level.from_grid(blocked.astype(int).tolist(), 2, 4).digest
    above = [(2 * column + 1, 2 * (7 - row) - 1, 10) for row, column in np.ndindex(7, 11)]
    assert level.raycast(above, (0, 0, -1)) == pytest.approx(10 - 4 * blocked.ravel())


@pytest.mark.parametrize(
    ("blocked", "message"),
    [
        (["#.", ".."], "Give bools"),
        ([[0, 1], [0]], "differ in length"),
        ([0, 1], "shape"),
        ([[]], "shape"),
        ([[0, 1], [7, 0]], r"blocked\[1\]\[0\] is 7"),
        ([[0, np.nan]], "is nan"),
        ([[True]], "Every cell"),
    ],
)
def test_a_bad_grid_is_refused(blocked, message):
    with pytest.raises(LevelError, match=message):
        wb.Level.from_grid(blocked)


def test_two_numbers_are_the_lowest_floor_with_room():
    ground, upstairs, low_shelf = ((0, 0, 1), (20, 9, 2)), ((0, 0, 6), (5, 9, 6.2)), ((10, 0, 3.2), (14, 9, 3.4))
    level = wb.Level.from_boxes([ground, upstairs, low_shelf, ((16, 0, 0), (18, 9, 5))])
    level = level.with_(platforms=[Platform((30, 0, 0), (34, 4, 1), path=[(0, 9, 0)], speed=1)])
    sim = wb.Simulation(level, features=[], content=[{"kinds": CONTENT["kinds"]}])
    sim.add_obstacle((20, 0, 1), (25, 9, 1.5))
    crowd = sim.spawn_many("soldier", at=[(x, 2) for x in (2, 8, 12, 17, 23, 32)])
    assert crowd.position[:, 2] == pytest.approx([2, 2, 3.4, 5, 1.5, 1], abs=0.01)
    assert sim.spawn("crate", at=(12, 6)).position == pytest.approx((12, 6, 2), abs=0.01)
    assert len(sim.spawn_many("soldier", at=np.empty((0, 2)))) == 0
    with pytest.raises(UsageError, match=r"\(27, 2\), where there is no floor"):
        sim.spawn_many("soldier", at=[(2, 5), (27, 2)])
    assert len(sim.crowd()) == 7


def test_nobody_is_spawned_in_or_on_the_wall_of_a_grid():
    sim = wb.Simulation(wb.Level.from_grid([[True, False, False], [False, False, False]], cell=2), features=[])
    assert sim.spawn("soldier", at=(1, 1)).position == pytest.approx((1, 1, 0))
    with pytest.raises(UsageError, match="no floor"):
        sim.spawn("soldier", at=(1, 3))


def test_teleports_respawns_items_and_paths_take_two_numbers_as_a_spawn_does():
    level = wb.Level.from_boxes([((0, 0, 1), (20, 9, 2)), ((10, 0, 3.2), (14, 9, 3.4))])
    child = {"kinds": {"child": {"extends": "soldier", "height": 1}}}
    sim = wb.Simulation(level, features=["mobility", "navigation"], content=[child])
    pair = sim.spawn("soldier", at=(1, 1)) + sim.spawn("child", at=(1, 5))
    pair.teleport([(12, 1), (12, 5)])
    sim.step()
    assert pair.position == pytest.approx(np.array([(12, 1, 3.4), (12, 5, 2)]), abs=0.03)
    pair[0].respawn((5, 5))
    sim.spawn_pickup("mma4", at=(5, 5), on_touch=True)
    sim.step(5)
    assert pair[0].position == pytest.approx((5, 5, 2), abs=0.03)
    assert pair[0].wears("mma4")
    assert sim.path((1, 1), (8, 8)) == pytest.approx(sim.path((1, 1, 2), (8, 8, 2)))
    assert sim.path((1, 1), (27, 2)) is None

    before = sim.checksum()
    for call in (pair.teleport, pair.respawn, lambda at: sim.spawn_pickup("mma4", at)):
        with pytest.raises(UsageError, match=r"\(27, 2\), where there is no floor"):
            call((27, 2))
    with pytest.raises(UsageError, match="rows of one length"):
        pair.teleport([(1, 1), (1, 5, 2)])
    assert sim.checksum() == before


def test_a_union_keeps_order_and_has_each_once(sim, crowd, flat_level):
    assert list(crowd[[4, 1, 4]] + crowd[:3]) == [crowd[row] for row in (4, 1, 0, 2)]
    assert list(crowd[5] + crowd[:1] + crowd[3]) == [crowd[5], crowd[0], crowd[3]]
    assert list(crowd[2] + crowd[1]) == [crowd[2], crowd[1]]
    assert len(sum([crowd[:2], crowd[3:]], sim.crowd([]))) == len(sum([crowd[:2], crowd[3:]])) == 5
    for other in (3, crowd.id, wb.Simulation(flat_level, features=[]).crowd()):
        with pytest.raises(UsageError, match="cannot be added"):
            crowd + other


def test_the_existing_include_the_dead(sim, crowd):
    crowd[1].set_attribute("health", 0)
    crowd[[0, 4]].despawn()
    sim.spawn("soldier", at=(9, 9))  # takes a freed slot
    assert list(crowd.existing()) == [crowd[row] for row in (1, 2, 3, 5)]
    assert len(crowd[:1].existing().existing()) == 0


def test_an_attribute_is_set_at_once_within_its_bounds_and_under_its_modifiers(sim, crowd):
    crowd.set_attribute("health", [40, 500, 1, 2, 3, 4])
    crowd.set_attribute("stat_9", 99)
    crowd[1].set_attribute("max_health", 70)
    assert crowd.attribute("health").tolist() == [40, 70, 1, 2, 3, 4]
    assert (crowd[2].attribute("stat_9"), crowd[2].attribute("stat_8")) == (50, 8)
    sim.step()
    changes = sim.events("attribute_changed")
    assert changes[changes.who == crowd[0].id][["old", "new"]].tolist() == [(100, 40)]
    assert len(sim.events("damaged")) == 0

    crowd[0].apply_effect("haste")
    crowd[0].set_attribute("move_speed", 0.5)
    assert (crowd[0].attribute("move_speed", base=True), crowd[0].attribute("move_speed")) == (0.5, 1.5)
    crowd.steer(forward=1)
    sim.step(60)
    assert crowd[0].velocity[0] == pytest.approx(1.5 * crowd[1].velocity[0])


def test_setting_and_damage_act_in_the_order_given(sim, crowd):
    crowd[0].apply_effect("damage", amount=30)
    crowd[:2].set_attribute("health", 50)
    crowd[1].apply_effect("damage", amount=30)
    sim.step()
    assert crowd[:2].attribute("health").tolist() == [50, 20]


def test_no_health_kills_once_and_is_recorded(sim, crowd, tmp_path):
    hero = crowd[0]
    with sim.record(tmp_path / "a.recording"):
        sim.step()
        hero.set_attribute("health", -5)
        hero.set_attribute("health", 50)
        assert (hero.alive, hero.attribute("health")) == (False, 0)
        sim.save(tmp_path / "a.warband")
        sim.step()
    later = wb.Simulation.load(tmp_path / "a.warband")
    later.step()
    assert sim.events("kill").tolist() == later.events("kill").tolist() == [(0, hero.id)]
    assert sim.checksum() == later.checksum() == wb.Simulation.replay(tmp_path / "a.recording").checksum()
    sim.validate()
    hero.respawn()
    hero.set_attribute("health", 50)
    assert (hero.alive, hero.attribute("health")) == (True, 50)


def test_a_cooldown_counts_down_to_the_tick_on_which_the_ability_starts_again(sim, crowd):
    assert crowd.cooldown("dash").tolist() == [0] * 6
    crowd[0].press("dash")
    sim.step(20)
    assert crowd[:2].cooldown("dash") == pytest.approx([0.51 - 20 / 60, 0])
    assert crowd[0].cooldown("jump") == 0
    while crowd[0].cooldown("dash") > 0:
        crowd[0].press("dash")
        sim.step()
        assert sim.events("ability_refused").reason.tolist() == ["cooldown"]
    crowd[0].press("dash")
    sim.step()
    assert sim.events("ability_started").ability.tolist() == ["dash"]


def test_misuse_changes_nothing(sim, crowd):
    with_crate = crowd + sim.spawn("crate", at=(9, 9))
    with_gone = crowd + sim.spawn("soldier", at=(9, 0))
    with_gone[-1].despawn()
    before = sim.checksum()
    for call, error, message in [
        (lambda: crowd.set_attribute("helth", 1), UsageError, "Did you mean 'health'"),
        (lambda: crowd.set_attribute("health", np.nan), UsageError, "finite"),
        (lambda: crowd.set_attribute("health", [1, 2]), UsageError, "shape"),
        (lambda: crowd.cooldown("dahs"), UsageError, "Did you mean 'dash'"),
        (lambda: with_crate.set_attribute("health", 1), UsageError, "no tags or attributes"),
        (lambda: with_crate.attribute("health"), UsageError, "no tags or attributes"),
        (lambda: with_crate.cooldown("dash"), UsageError, "no tags or attributes"),
        (lambda: with_gone.set_attribute("health", 1), EntityError, "despawned"),
        (lambda: with_gone.steer(forward=1), EntityError, "despawned"),
        (lambda: with_gone.hold("jump"), EntityError, "despawned"),
        (lambda: with_gone.position, EntityError, r"despawned. Use `crowd.existing\(\)`"),
        (lambda: with_gone[-1].attribute("health"), EntityError, "despawned"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert sim.checksum() == before


@pytest.mark.parametrize("count", [0, 1, 2, 200])
def test_the_calls_of_a_frame_touch_only_their_own_fields_in_any_tables(sim, count):
    rng = np.random.default_rng(count)
    everyone = sim.spawn_many("soldier", at=rng.uniform(-40, 40, (300, 2)), yaw=0.5)
    sim.world.add(everyone.id[rng.random(300) < 0.5], Marked())
    rows = rng.permutation(300)[:count]
    some = everyone[rows]
    expected = sim.world.read(everyone.id, Intent)
    forward = rng.random(count)
    some.steer(forward, right=-1, up=0.25)
    some.hold("dash")
    some.press("jump")
    for field, value in {"forward": forward, "right": -1, "up": 0.25, "held": 2, "pressed": 3}.items():
        expected[field][rows] = value
    assert sim.world.read(everyone.id, Intent).tolist() == expected.tolist()
    assert some.position.tolist() == sim.world.read(some.id, Transform)["position"].tolist()
    assert some.position.shape == (count, 3)
