"""Tag matching, and the aggregation of attributes."""

import itertools

import numpy as np
import pytest

from tests.features.arena import alone, apply, arena, record_changes, wait
from warband.components.attributes import MAX_ATTRIBUTES, AttributeLookup
from warband.components.tags import TagLookup
from warband.content import ATTRIBUTES, tag_names
from warband.ecs import Entity, Mut, component, f32, system
from warband.errors import UsageError


def holding(*tags):
    return {"infinite": True, "grants": list(tags)}


def test_a_tag_matches_those_above_it_by_whole_segments():
    sim, hero = alone({"effects": {"child": holding("A.Bee"), "parent": holding("A"), "other": holding("A.B", "AB")}})
    apply(sim, hero, "child")
    assert [hero.has_tag(tag) for tag in ("A.Bee", "A", "A.B", "AB", "A.Bee.C")] == [True, True, False, False, False]
    assert [hero.has_tag(tag, exact=True) for tag in ("A.Bee", "A")] == [True, False]
    hero.remove_effect("child")
    apply(sim, hero, "parent")
    assert (hero.has_tag("A"), hero.has_tag("A", exact=True), hero.has_tag("A.Bee")) == (True, True, False)


@pytest.mark.parametrize(
    ("query", "passes"),
    [
        ({}, True),
        ({"all": ["A", "B.X"]}, True),
        ({"all": ["A", "C"]}, False),
        ({"any": ["C", "B"]}, True),
        ({"any": ["C"]}, False),
        ({"none": ["C"]}, True),
        ({"none": ["C", "B"]}, False),
        ({"all": ["B"], "exact": True}, False),
        ({"all": ["B.X"], "none": ["B"], "exact": True}, True),
    ],
)
def test_queries_answer_alike_in_python_and_in_content(query, passes):
    effects = {"held": holding("A", "B.X"), "unused": holding("C"), "probe": {"requires": query, "damage": 1}}
    sim, hero = alone({"effects": effects})
    apply(sim, hero, "held", "probe")
    assert hero.has_tags(**query) is passes
    assert hero.attribute("health") == (99 if passes else 100)


def test_512_tags_are_each_a_bit_of_their_own():
    names = [f"Many.Group{number // 16}.T{number}" for number in range(512)]
    sim = arena({"effects": {f"e{number}": holding(name) for number, name in enumerate(names)}})
    crowd = sim.spawn_many("dummy", at=[(2 * row, 0, 0) for row in range(2)])
    chosen = np.random.default_rng(0).random(512) < 0.5
    for number in range(512):
        crowd[int(chosen[number])].apply_effect(f"e{number}")
    sim.step()
    assert [crowd.has_tag(name).tolist() for name in names] == [[not each, each] for each in chosen]


def test_tags_at_the_edges_of_a_word_and_of_a_float_are_exact():
    declared = {"tags": {f"Edge{number:02}": {} for number in range(60)}}
    names = tag_names(arena(declared).content)
    codes = [0, 52, 53, 63, 64]
    sim, hero = alone(declared, {"effects": {"edges": holding(*(names[code] for code in codes))}})
    apply(sim, hero, "edges")
    assert [code for code, name in enumerate(names) if hero.has_tag(name)] == sorted([*codes, names.row("State")])


def test_a_tag_stays_until_its_last_source_ends():
    sim, hero = alone()
    hero.apply_effect("stun", seconds=2)
    wait(sim, 0.5)
    hero.apply_effect("stun", seconds=1)
    hero.apply_effect("stun", seconds=3)
    assert record_changes(sim, lambda: hero.has_tag("State.Stunned"), 4) == [(3.5, False)]


def test_a_malformed_tag_is_refused():
    _, hero = alone()
    with pytest.raises(UsageError, match="Join up to 16 words with dots"):
        hero.has_tag("State..Stunned")
    with pytest.raises(UsageError, match="None is no tag"):
        hero.has_tags(all=None)


POWER = {
    "attributes": {"power": {"base": 5}},
    "effects": {
        name: {"infinite": True, operation: {"power": amount}}
        for name, operation, amount in [
            ("plus", "plus", 2),
            ("times", "multiply", 1.5),
            ("tenth", "multiply", 0.1),
            ("percent", "percent", 30),
            ("seven", "override", 7),
            ("nine", "override", 9),
        ]
    },
}


def test_the_current_value_follows_the_formula():
    sim, hero = alone(POWER)
    apply(sim, hero, "percent", "plus", "times", "plus", "times", "percent")
    assert hero.attribute("power") == pytest.approx((5 * 1.5 * 1.5 + 2 + 2) * (1 + 60 / 100))
    assert hero.attribute("power", base=True) == 5


def test_the_newest_override_wins():
    sim, hero = alone(POWER)
    apply(sim, hero, "nine", "seven", "plus")
    assert hero.attribute("power") == 7
    hero.remove_effect("seven")
    sim.step()
    assert hero.attribute("power") == 9


def test_a_value_returns_exactly_to_its_base_in_any_order():
    sim, hero = alone(POWER)
    for order in itertools.permutations(["plus", "times", "tenth", "percent"]):
        apply(sim, hero, "plus", "times", "tenth", "percent")
        assert hero.attribute("power") == pytest.approx((5 * 0.15 + 2) * 1.3)
        for effect in order:
            hero.remove_effect(effect)
            sim.step()
        assert hero.attribute("power") == 5


def test_clamps_can_be_other_attributes_declared_later():
    attributes = {
        "heat": {"base": 5, "min_attribute": "floor", "max_attribute": "cap"},
        "floor": {"base": 1},
        "cap": {"base": 10, "max": 12},
    }
    effects = {
        "add": {"plus": {"heat": {"caller": "amount"}}},
        "roomy": {"duration": 1, "plus": {"cap": 100}},
    }
    sim, hero = alone({"attributes": attributes, "effects": effects})
    apply(sim, hero, "add", amount=-50)
    assert hero.attribute("heat") == 1
    apply(sim, hero, "roomy")
    apply(sim, hero, "add", amount=50)
    assert hero.attribute("heat") == 12
    wait(sim, 1)
    apply(sim, hero, "roomy")
    assert hero.attribute("heat") == 10


def test_only_watched_tags_and_attributes_report_their_changes():
    content = {
        "tags": {"Seen": {"watch": True}},
        "attributes": {"seen": {"watch": True}, "unseen": {}},
        "effects": {"buff": {"duration": 1, "grants": ["Seen.Child", "Unseen"], "plus": {"seen": 3, "unseen": 3}}},
    }
    sim, hero = alone(content)
    hero.apply_effect("buff")
    wait(sim, 2)
    assert sim.events("tag_changed").tolist() == [(hero.id, "Seen", True), (hero.id, "Seen", False)]
    assert sim.events("attribute_changed").tolist() == [(hero.id, "seen", 0, 3), (hero.id, "seen", 3, 0)]


def test_move_speed_scales_the_walk():
    sim, hero = alone({"effects": {"slow": {"duration": 2, "percent": {"move_speed": -50}}}})
    hero.steer(forward=1)
    hero.apply_effect("slow")
    wait(sim, 1.5)
    assert hero.velocity[0] == pytest.approx(3, abs=0.01)
    wait(sim, 1.5)
    assert hero.velocity[0] == pytest.approx(6, abs=0.01)


@component
class Gauge:
    tag: int
    attribute: int
    held: bool = False
    value: f32 = 0.0


@system
def read_gauges(me: Entity, gauge: Mut[Gauge], tags: TagLookup, attributes: AttributeLookup) -> None:
    if me in tags and me in attributes:
        gauge.held = tags.has(me, gauge.tag)
        gauge.value = attributes.current(me, gauge.attribute)


@pytest.mark.parametrize(("tags", "attributes"), [(1, 1), (1, 3), (60, 2), (600, MAX_ATTRIBUTES - 10)])
def test_a_system_reads_the_last_tag_and_attribute_of_any_content(tags, attributes):
    tag = f"Z{tags - 1:03}"
    attribute = f"a{attributes - 1}"
    declared = {
        "tags": {f"Z{number:03}": {} for number in range(tags)},
        "attributes": {f"a{number}": {"base": number} for number in range(attributes)},
        "effects": {"boost": {**holding(tag), "plus": {attribute: 100}}, "train": {"plus": {attribute: 0.5}}},
    }
    sim, hero = alone(declared)
    sim.add_system(read_gauges, stage="effects")
    sim.world.add(hero.id, Gauge(tag_names(sim.content).row(tag), sim.content[ATTRIBUTES].row(attribute)))
    gauge = sim.world.get(hero.id, Gauge)
    base = attributes - 1
    apply(sim, hero, "boost", "train")
    assert (gauge.held, gauge.value) == (hero.has_tag(tag), hero.attribute(attribute)) == (True, base + 100.5)
    assert hero.attribute(attribute, base=True) == base + 0.5
    hero.respawn(at=(0, 0, 0))
    sim.step()
    assert (gauge.held, gauge.value) == (False, base)
