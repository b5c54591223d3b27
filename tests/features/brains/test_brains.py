"""Each condition, action and move that content can give a brain."""

import numpy as np
import pytest

import warband as wb
from warband.components.intent import Action, Intent

LEVEL = wb.Level.from_boxes([((-60, -60, -1), (60, 60, 0))])


def simulation_with(brain, *, features=("brains",), **options):
    return wb.Simulation(LEVEL, features=features, content=[{"brains": {"test": brain}}], **options)


def one_with_brain(brain, **options):
    sim = simulation_with(brain, **options)
    return sim, sim.spawn("soldier", at=(0, 0, 0), brain="test")


def two_state_brain(**rule):
    """A brain that goes from "before" to "after" by this rule."""
    return {"states": {"before": {"rules": {"rule": {**rule, "go": "after"}}}, "after": {}}}


def fires(sim, one):
    sim.step(30)
    return one.brain_state == "after"


def distance(one, other):
    return np.linalg.norm(one.position - other.position)


def test_a_press_lasts_one_tick():
    sim = wb.Simulation(LEVEL, features=[])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.hold("jump")
    sim.step(200)
    assert len(sim.events("jump")) == 1
    assert (sim.world.get(hero.id, Intent).pressed, sim.world.get(hero.id, Intent).held) == (0, 1 << Action.JUMP)


@pytest.mark.parametrize(
    ("rule", "effect", "inputs"),
    [
        ({"tags": {"all": ["State.Disabled"]}}, "stun", {"seconds": 5}),
        ({"below": {"health": 60}}, "damage", {"amount": 41}),
        ({"above": {"health": 10}, "below": {"health": 100}}, "damage", {"amount": 1}),
    ],
)
def test_conditions_on_its_tags_and_attributes(rule, effect, inputs):
    sim, one = one_with_brain(two_state_brain(**rule))
    assert not fires(sim, one)
    one.apply_effect(effect, **inputs)
    assert fires(sim, one)


def test_a_condition_on_its_mode():
    sim, one = one_with_brain(two_state_brain(modes=["falling", "swimming"]))
    assert not fires(sim, one)
    one.press("jump")
    assert fires(sim, one)


@pytest.mark.parametrize("tick_rate", [10, 60, 250])
def test_a_condition_on_time(tick_rate):
    sim, one = one_with_brain(two_state_brain(after=2.0), tick_rate=tick_rate)
    while one.brain_state == "before":
        sim.step()
    assert 2.0 <= sim.tick / tick_rate <= 2.5


@pytest.mark.parametrize(("tick_rate", "think_every"), [(60, 0.2), (60, 0.05), (20, 0.5)])
def test_a_rate_is_per_second_however_often_it_thinks(tick_rate, think_every):
    rules = {"dash": {"rate": 0.5, "press": ["jump"]}}
    sim = simulation_with({"think_every": think_every, "states": {"only": {"rules": rules}}}, tick_rate=tick_rate)
    sim.spawn_many("soldier", at=LEVEL.sample(500, spacing=1), brain="test")
    sim.step(8 * tick_rate)
    presses = len(sim.events("jump")) + len(sim.events("ability_refused"))
    assert presses == pytest.approx(500 * 8 * 0.5, rel=0.08)


@pytest.mark.parametrize("who", ["enemy", "ally", "anyone"])
def test_near_counts_and_picks_as_brute_force_does(who):
    near = {"who": who, "within": 5.0, "at_least": 2, "at_most": 4, "above": {"health": 50}}
    sim = simulation_with(two_state_brain(near=near, pick=True))
    random = np.random.default_rng(0)
    places = LEVEL.sample(1500, spacing=1)
    teams = random.integers(0, 2, 1500)
    damage = random.choice([0, 60], 1500)
    crowd = sim.spawn_many("soldier", at=places, team=teams)
    crowd.apply_effect("damage", amount=damage)
    sim.step()
    crowd.set_brain("test")
    sim.step(12)

    distances = np.linalg.norm(places[:, None] - places, axis=-1) + np.diag(np.full(1500, np.inf))
    sides = {"enemy": teams[:, None] != teams, "ally": teams[:, None] == teams, "anyone": True}[who]
    distances[~(sides & (damage == 0) & (distances <= 5))] = np.inf
    holds = np.isin(np.isfinite(distances).sum(axis=1), [2, 3, 4])
    assert 100 < holds.sum() < 1400
    assert (crowd.brain_target == np.where(holds, crowd.id[distances.argmin(axis=1)], 0)).all()


def test_the_dead_are_not_near_and_do_not_stay_targets():
    lonely = {"near": {"within": 5, "at_least": 0, "at_most": 0}, "target": {"exists": False}}
    sim, one = one_with_brain(two_state_brain(**lonely))
    foe = sim.spawn("dummy", at=(2, 0, 0), team=1)
    one.set_brain("test", target=foe)
    assert not fires(sim, one)
    foe.apply_effect("damage", amount=100)
    assert fires(sim, one)


def test_it_knows_who_hurt_it():
    sim, one = one_with_brain(
        two_state_brain(near={"who": "attacker", "within": 10}, pick=True), features=["brains", "melee"]
    )
    sim.spawn("dummy", at=(-0.9, 0, 0), team=1)
    attacker = sim.spawn("soldier", at=(3, 0, 0), yaw=np.pi, team=1)
    assert not fires(sim, one)
    attacker.press("strike")
    sim.step(60)
    assert one.brain_target == attacker


@pytest.mark.parametrize(("x", "holds"), [(1.5, False), (3, True), (4.5, False)])
def test_conditions_on_the_target(x, holds):
    sim, one = one_with_brain(two_state_brain(target={"beyond": 2, "within": 4, "tags": {"any": ["State.Stunned"]}}))
    foe = sim.spawn("dummy", at=(x, 0, 0), team=1)
    one.set_brain("test", target=foe)
    assert not fires(sim, one)
    foe.apply_effect("stun", seconds=5)
    assert fires(sim, one) == holds


def test_a_condition_on_its_goal():
    sim, one = one_with_brain(two_state_brain(goal=["arrived"]))
    one.go_to((5, 0, 0))
    assert not fires(sim, one)
    sim.step(90)
    assert fires(sim, one)


def test_the_brains_own_rules_come_first_but_do_not_restart_their_state():
    states = {"a": {"rules": {"on": {"go": "c"}}}, "b": {"rules": {"on": {"after": 1.0, "press": ["jump"]}}}, "c": {}}
    sim, one = one_with_brain({"states": states, "rules": {"always": {"go": "b"}}})
    sim.step(100)
    assert one.brain_state == "b"
    assert len(sim.events("jump")) == 1


def test_a_state_holds_buttons_until_it_is_left_or_the_brain_is_taken_away():
    states = {"up": {}, "down": {"hold": ["crouch"], "rules": {"rise": {"after": 1.0, "go": "up"}}}}
    sim, one = one_with_brain({"start": "down", "states": states})
    for leave in (lambda: sim.step(60), lambda: one.set_brain(None)):
        one.set_brain("test")
        sim.step(30)
        assert one.height < 1
        leave()
        sim.step()
        assert one.height == pytest.approx(1.76)


def test_it_presses_actions_that_content_adds():
    shout = {"abilities": {"shout": {"input": "shout"}}, "kinds": {"soldier": {"character": {"abilities": ["shout"]}}}}
    sim = wb.Simulation(
        LEVEL, features=["brains"], content=[shout, {"brains": {"test": two_state_brain(press=["shout"])}}]
    )
    sim.spawn("soldier", at=(0, 0, 0), brain="test")
    sim.step(60)
    assert list(sim.events("ability_started").ability) == ["shout"]


@pytest.mark.parametrize("features", [["brains"], ["brains", "navigation"]])
@pytest.mark.parametrize(
    ("move", "start", "low", "high"), [("approach", 15, 3, 4), ("flee", 1, 4, 5), ("circle", 9, 3, 4.5)]
)
def test_moves_keep_their_distance_and_face_the_target(move, start, low, high, features):
    state = {"move": move, "distance": 4.0, "speed": 2.0, "face_target": True}
    sim, one = one_with_brain({"states": {"only": state}}, features=features)
    foe = sim.spawn("dummy", at=(0, start, 0), team=1)
    one.set_brain("test", target=foe)
    sim.step(600)
    x, y, _ = foe.position - one.position
    assert low <= distance(one, foe) <= high
    assert np.cos(one.yaw - np.arctan2(y, x)) > 0.98
    assert np.linalg.norm(one.velocity) == pytest.approx(2.0 if move == "circle" else 0, abs=0.2)


def test_each_has_a_speed_of_its_own_unless_go_to_gives_one():
    sim = simulation_with({"states": {"only": {"speed": 2.0, "speed_spread": 0.5}}})
    crowd = sim.spawn_many("soldier", at=[(-50, y, 0) for y in range(-50, 50, 2)], brain="test")
    crowd.go_to(crowd.position + np.array([100, 0, 0]))
    sim.step(120)
    speeds = crowd.velocity[:, 0]
    assert 1.5 <= speeds.min() < 1.65
    assert 2.35 < speeds.max() <= 2.5
    crowd.go_to(crowd.position + np.array([50, 0, 0]), speed=1.0)
    sim.step(120)
    assert crowd.velocity[:, 0] == pytest.approx(1.0, abs=1e-3)


@pytest.mark.parametrize("then", ["resumes", "loses its brain", "is stopped"])
def test_a_go_to_waits_for_a_state_that_obeys(then):
    states = {
        "march": {"rules": {"halt": {"after": 1.0, "go": "halt"}}},
        "halt": {"obeys": False, "rules": {"on": {"after": 3.0, "go": "march_on"}}},
        "march_on": {},
    }
    sim, one = one_with_brain({"states": states})
    one.go_to((10, 0, 0), speed=2.0)
    sim.step(180)
    assert (one.brain_state, *one.velocity) == ("halt", 0, 0, 0)
    {"resumes": lambda: None, "loses its brain": lambda: one.set_brain(None), "is stopped": one.stop}[then]()
    sim.step(480)
    assert len(sim.events("arrived")) == (one.position[0] > 9.5) == (then != "is stopped")


def test_the_dead_do_not_think_and_respawn_in_the_first_state():
    sim, one = one_with_brain(two_state_brain(after=1.0))
    sim.step(90)
    one.apply_effect("damage", amount=100)
    sim.step(90)
    assert one.brain_state == "after"
    one.respawn(at=(5, 0, 0))
    sim.step(30)
    assert one.brain_state == "before"


def test_its_numbers_can_be_reloaded():
    sim, one = one_with_brain(two_state_brain(after=100.0))
    assert not fires(sim, one)
    sim.reload([{"brains": {"test": two_state_brain(after=0.1)}}])
    assert fires(sim, one)


def test_it_goes_on_thinking_when_the_low_bits_of_the_tick_wrap():
    sim, _ = one_with_brain(
        {"think_every": 60, "states": {"only": {"rules": {"hop": {"press": ["jump"]}}}}}, tick_rate=1000
    )
    sim.step(200_000)
    assert len(sim.events("jump")) in (3, 4)


def test_misuse_changes_nothing():
    sim, one = one_with_brain(two_state_brain())
    gone = sim.spawn("dummy", at=(5, 0, 0))
    gone.despawn()
    before = sim.checksum()
    for mistake, message in [
        (lambda: one.set_brain("figter"), "fighter"),
        (lambda: sim.spawn("soldier", at=(1, 1, 0), brain="figter"), "fighter"),
        (lambda: one.set_brain("follower", target=gone), "despawned"),
        (lambda: one.set_brain("follower", target=[one.id, one.id]), "Give one"),
        (lambda: one.set_brain("follower", target=one_with_brain(two_state_brain())[1]), "another simulation"),
        (lambda: one.set_brain(None, target=one), "no target"),
    ]:
        with pytest.raises(wb.WarbandError, match=message):
            mistake()
    assert sim.checksum() == before


def test_with_the_feature_off_nobody_has_a_brain():
    one = wb.Simulation(LEVEL, features=[]).spawn("soldier", at=(0, 0, 0))
    assert (one.brain, one.brain_state, one.brain_target) == ("", "", None)
    with pytest.raises(wb.WarbandError, match="'brains' feature"):
        one.set_brain("fighter")
