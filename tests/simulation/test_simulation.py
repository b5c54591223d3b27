import numpy as np
import pytest

import warband as wb
from warband.components.body import Transform
from warband.components.movement import Launch
from warband.ecs import Mut, Time, Vec3, system
from warband.errors import CompileError, EntityError, InvariantError, UsageError


def battle(agents=400, threads=1, seed=1):
    return wb.Scenario.load("battle", agents=agents, seed=seed).start(threads)


def test_how_ticks_are_split_among_calls_changes_neither_state_nor_events():
    whole, single = battle(), battle()
    whole.step(300)
    hits = []
    for _ in range(300):
        single.step()
        hits.append(single.events("hit"))
    assert whole.tick == single.tick == 300
    assert whole.checksum() == single.checksum()
    assert len(whole.events("hit")) == whole.event_counts()["hit"] > 0
    assert np.array_equal(whole.events("hit"), np.concatenate(hits))


def test_a_step_of_nothing_has_no_events_and_changes_nothing():
    sim = battle()
    sim.step(128)
    before = sim.checksum()
    sim.step(0)
    assert (sim.tick, sim.checksum(), len(sim.events("hit"))) == (128, before, 0)


def test_a_restore_replays_exactly_across_a_sort():
    sim = battle()
    sim.step(100)
    snapshot = sim.snapshot()
    sim.step(100)
    first = sim.checksum()
    sim.restore(snapshot)
    assert sim.tick == 100
    assert sim.checksum() != first
    sim.step(100)
    assert sim.checksum() == first
    sim.validate()


def test_the_checksum_follows_the_seed_and_not_the_threads():
    sims = [battle(6000, threads, seed) for threads, seed in ((1, 1), (3, 1), (1, 2))]
    for sim in sims:
        sim.step(140)
    assert sims[0].checksum() == sims[1].checksum() != sims[2].checksum()


def test_rows_are_kept_in_spatial_order(flat_level):
    def mean_hop():
        ((_, transforms),) = (table for table in sim.world.query(Transform) if len(table[0]))
        return np.linalg.norm(np.diff(transforms["position"], axis=0), axis=1).mean()

    sim = wb.Simulation(flat_level)
    crowd = sim.spawn_many("dummy", at=np.random.default_rng(0).uniform((-45, -45, 0), (45, 45, 0), (2000, 3)))
    before = crowd.position
    scattered = mean_hop()
    sim.step()
    assert mean_hop() < scattered / 8
    assert np.abs(crowd.position - before).max() < 1


@pytest.mark.parametrize("is_named", [False, True])
def test_a_long_step_keeps_built_in_requests_only_if_they_are_named(flat_level, is_named):
    features = [*wb.FEATURES, wb.Feature("launches", events={"launch": Launch} if is_named else {})]
    sim = wb.Simulation(flat_level, features=features)
    hero = sim.spawn("soldier", at=(0, 0, 0))
    sim.step(5)
    hero.press("jump")
    sim.step(10)
    assert (len(sim.events("jump")), sim.world.event_count(Launch)) == (1, 1)
    assert len(sim.world.events(Launch)) == is_named


def test_nothing_is_compiled_or_loaded_in_the_middle_of_play(run_python):
    run_python("""
        import warband as wb
        from warband.kernel import cache

        sim = wb.Scenario.load("battle", agents=300).start()
        cache.fetch = cache.is_stored = cache.store = None  # any use of the cache now fails
        sim.step(400)
        hero = sim.spawn("soldier", at=sim.level.sample(1)[0])
        for action in ("jump", "dash", "strike", "mount", "dismount"):
            hero.press(action)
            sim.step(60)
        hero.apply_effect("damage", amount=500)
        sim.step()
        hero.respawn(at=hero.position)
        sim.restore(sim.snapshot())
        sim.step()
        sim.checksum(), hero.attribute("health"), hero.has_tag("State.Dashing"), hero.despawn()
    """)


@system
def rise(transform: Mut[Transform], time: Time) -> None:
    transform.position += Vec3(0, 0, 1) * time.dt


@system
def broken(transform: Transform) -> None:
    transform.yaw = 1


def test_a_system_can_be_added_and_a_broken_one_changes_nothing(flat_level):
    sim = wb.Simulation(flat_level, tick_rate=50)
    marker = sim.world.spawn(Transform())
    sim.add_system(rise, stage="effects")
    with pytest.raises(CompileError, match="broken"):
        sim.add_system(broken, stage="input")
    with pytest.raises(UsageError, match="Did you mean 'abilities'"):
        sim.add_system(rise, stage="ability")
    sim.step(100)
    assert sim.world.get(marker, Transform).position.z == pytest.approx(2)
    assert sim.timings()["rise"] > 0
    assert list(sim.stage_timings()) == ["input", "abilities", "movement", "hit_trace", "mount_lease", "effects"]


def test_events_are_readable(flat_level):
    sim = wb.Simulation(flat_level)
    hero = sim.spawn("soldier", at=(0, 0, 0))
    sim.step()
    hero.press("jump")
    sim.step(120)
    changes = sim.events("mode_changed")
    assert [(change.old, change.new) for change in changes] == [("walking", "falling"), ("falling", "walking")]
    assert sim.character(changes[0].who) == hero
    with pytest.raises(UsageError, match="Did you mean 'kill'"):
        sim.events("kills")


def test_validate_finds_a_position_that_is_not_finite(flat_level):
    sim = wb.Simulation(flat_level)
    hero = sim.spawn("dummy", at=(0, 0, 0))
    sim.validate()
    for _, transforms in sim.world.query(Transform):
        transforms["position"][:] = np.nan
    with pytest.raises(InvariantError, match=str(hero.id)):
        sim.validate()


def test_only_characters_are_found_by_id(flat_level):
    sim = wb.Simulation(flat_level)
    assert len(sim.crowd()) == 0
    first, second = sim.spawn("dummy", at=(0, 0, 0)), sim.spawn("soldier", at=(2, 0, 0))
    other = sim.world.spawn(Transform())
    assert list(sim.crowd()) == [first, second]
    for entity in (other, 0, -1, 2**40):
        with pytest.raises(EntityError, match="not a character"):
            sim.character(entity)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tick_rate": 0}, "`tick_rate` is 0"),
        ({"tick_rate": float("nan")}, "`tick_rate` is nan"),
        ({"threads": 0}, "`threads` is 0"),
        ({"seed": -1}, "`seed` is -1"),
        ({"seed": "one"}, "`seed` is 'one'"),
        ({"features": ["mele"]}, "Did you mean 'melee'"),
        ({"content": [3]}, "`content` has 3"),
        ({"content": "absent.toml"}, "absent.toml: cannot be read"),
    ],
)
def test_bad_options_are_refused(flat_level, options, message):
    with pytest.raises(wb.WarbandError, match=message):
        wb.Simulation(flat_level, **options)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda sim: sim.spawn("solider", at=(0, 0, 0)), "Did you mean 'soldier'"),
        (lambda sim: sim.spawn("soldier", at=(0, 0, 0, 0)), r"`at` has shape \(4,\)"),
        (lambda sim: sim.spawn("soldier", at=(0, np.nan, 0)), "`at` has nan"),
        (lambda sim: sim.spawn("soldier", at="here"), "`at` is 'here'"),
        (lambda sim: sim.spawn("soldier", at=(0, 0, 0), yaw=np.inf), "`yaw` has inf"),
        (lambda sim: sim.spawn("soldier", at=(0, 0, 0), team=0.5), "`team` has 0.5"),
        (lambda sim: sim.spawn("soldier", at=(0, 0, 0), brain="figther"), "Did you mean 'fighter'"),
        (lambda sim: sim.spawn_many("soldier", at=(0, 0, 0)), r"shape \(n, 3\)"),
        (lambda sim: sim.spawn_many("soldier", at=[(0, 0, 0), (1, 0)]), "Give numbers"),
        (lambda sim: sim.spawn_many("soldier", at=np.zeros((3, 3)), team=[0, 1]), "each of the 3"),
        (lambda sim: sim.restore(wb.Simulation(sim.level, features=[]).snapshot()), "same level, features"),
        (lambda sim: sim.step(-1), "`ticks` is -1"),
        (lambda sim: sim.step(1 / 60), "`ticks` is 0.01"),
    ],
)
def test_misuse_says_what_is_wrong_and_changes_nothing(flat_level, misuse, message):
    sim = wb.Simulation(flat_level)
    before = sim.checksum()
    with pytest.raises(UsageError, match=message):
        misuse(sim)
    assert sim.checksum() == before


def test_a_ragged_list_is_no_ids(flat_level):
    sim = wb.Simulation(flat_level, features=[])
    for take in (sim.crowd, sim.world.despawn):
        with pytest.raises(wb.WarbandError, match="id"):
            take([[1], [1, 2]])
