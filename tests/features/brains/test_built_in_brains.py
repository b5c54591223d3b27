"""The brains that are shipped do what their names say, and the fighter makes the battle that is timed."""

import numpy as np
import pytest

import warband as wb

FLOOR = ((-30, -30, -1), (30, 30, 0))
LEVEL = wb.Level.from_boxes([FLOOR])
# The minimum that a battle must have each simulated second, for every 100 agents.
WORKLOAD = {"strike": 10, "hit": 5, "kill": 1, "dash": 3, "jump": 3, "mounted": 0.5, "dismounted": 0.5}


def track(sim, crowd, seconds):
    """Where they are each second."""
    places = [crowd.position]
    for _ in range(seconds):
        sim.step(60)
        places.append(crowd.position)
    return np.array(places)


def speeds(places):
    return np.linalg.norm(np.diff(places, axis=0), axis=-1)


def test_wanderers_walk_and_pause_and_keep_off_the_edge():
    sim = wb.Simulation(LEVEL, features=["brains", "navigation"])
    crowd = sim.spawn_many("civilian", at=LEVEL.sample(100, spacing=1), brain="wanderer")
    places = track(sim, crowd, 40)
    assert speeds(places).sum(axis=0).min() > 15
    assert 0.03 < (speeds(places) < 0.01).mean() < 0.3
    assert speeds(places).max() <= 1.71
    assert np.abs(places[..., 2]).max() < 0.01


def test_followers_trail_a_leader_and_not_each_other():
    sim = wb.Simulation(LEVEL, features=["brains", "navigation"])
    leader = sim.spawn("soldier", at=(-20, 0, 0))
    sim.spawn("dummy", at=(-25, 1, 0), team=1)
    band = sim.spawn_many("soldier", at=[(-24, y, 0) for y in range(-3, 3)], brain="follower")
    leader.go_to((20, 10, 0), speed=3.0)
    sim.step(20 * 60)
    assert (band.brain_target == leader.id).all()
    assert np.linalg.norm(band.position - (20, 10, 0), axis=1).max() < 4


def test_riders_mount_ride_about_and_mount_again_when_thrown():
    sim = wb.Simulation(LEVEL, features=["brains", "navigation", "mounts"])
    crowd = sim.spawn_many("soldier", at=LEVEL.sample(10, spacing=5) * 0.5, brain="rider")
    sim.step(5 * 60)
    assert crowd.has_tag("State.Mounted").all()
    assert speeds(track(sim, crowd, 10)).mean() > 4
    crowd.apply_effect("stun", seconds=1)
    sim.step(50)
    assert not crowd.has_tag("State.Mounted").any()
    sim.step(8 * 60)
    assert crowd.has_tag("State.Mounted").all()


def test_a_fighter_goes_round_a_wall_to_kill_its_enemy():
    level = wb.Level.from_boxes([FLOOR, ((1.4, -3, 0), (1.6, 3, 3))])
    eager = {"brains": {"fighter": {"start": "fight"}}}
    sim = wb.Simulation(level, features=["brains", "navigation", "melee"], content=[eager])
    fighter = sim.spawn("soldier", at=(-1, 0, 0))
    foe = sim.spawn("dummy", at=(4, 0, 0), team=1)
    fighter.set_brain("fighter", target=foe)
    sim.step(8 * 60)
    assert not foe.alive
    assert fighter.brain_state != "fight"


def fight(agents, seed):
    """The rates in each half of a 600-tick battle over those of the workload, the share alive, and the speeds."""
    sim = wb.Scenario.load("battle", agents=agents, seed=seed).start()
    crowd = sim.crowd()
    totals = [np.zeros(len(WORKLOAD))]
    alive = []
    moved = []
    for _ in range(2):
        for _ in range(5):
            moved.append(speeds(track(sim, crowd, 1)))
            alive.append(crowd.alive.mean())
        totals.append([sim.event_counts()[name] for name in WORKLOAD])
    sim.validate()
    return np.diff(totals, axis=0) / 5 / (agents / 100) / list(WORKLOAD.values()), alive, np.array(moved)


@pytest.mark.parametrize(("agents", "seeds"), [(1000, range(5)), (6000, [7])])
def test_the_battle_has_the_stated_mix_of_actions_and_not_much_more(agents, seeds):
    rates, alive, moved = map(np.array, zip(*(fight(agents, seed) for seed in seeds), strict=True))
    whole = rates.mean(axis=(0, 1))
    second_half = rates[:, 1].mean(axis=0)
    assert ((whole >= 1.1) & (whole <= 1.65)).all(), dict(zip(WORKLOAD, whole, strict=True))
    assert ((second_half >= 1.1) & (second_half <= 1.7)).all(), dict(zip(WORKLOAD, second_half, strict=True))
    assert alive.min() >= 0.9
    assert np.median(moved) > 1.2


def test_a_battle_of_16_has_it_on_average():
    rates, alive, moved = map(np.array, zip(*(fight(16, seed) for seed in range(30)), strict=True))
    # Among so few, even 30 battles have only about 24 mountings, give or take 5.
    assert (rates.mean(axis=(0, 1)) >= (1, 1, 1, 1, 1, 0.6, 0.6)).all()
    assert alive.mean() >= 0.9
    assert np.median(moved) > 0.6


def test_a_battle_depends_on_its_seed_and_not_on_threads_or_rewinding():
    one, two = (wb.Scenario.load("battle", agents=5000).start(threads) for threads in (1, 2))
    one.step(30)
    snapshot = one.snapshot()
    one.step(15)
    one.restore(snapshot)
    one.step(60)
    two.step(90)
    assert one.checksum() == two.checksum()

    def wander_path(seed):
        sim = wb.Simulation(LEVEL, seed=seed, features=["brains"])
        return track(sim, sim.spawn("soldier", at=(0, 0, 0), brain="wanderer"), 2)

    assert (wander_path(1) == wander_path(1)).all()
    assert (wander_path(1) != wander_path(2)).any()
