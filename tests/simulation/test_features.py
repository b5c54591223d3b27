import itertools
import math
from enum import StrEnum

import pytest

import warband as wb
from warband.content import KINDS, Model, Part, Settings, setting
from warband.ecs import Entity, Mut, Time, Writer, component, event, f32, i32, resource, system
from warband.errors import ContentError, DefinitionError, InvariantError, UsageError

# A feature from outside the package: lanterns that burn down.


class Lantern(Model):
    oil: float = setting(1.0, "litres", "How much it holds.")


class Burning(Model):
    rate: float = setting(1.0, "litres/s", "How fast lanterns burn.")


LANTERN = Part(KINDS, "lantern", Lantern)
BURNING = Settings("burning", Burning)


class Cause(StrEnum):
    WIND = "wind"
    EMPTY = "empty"


@component
class Oil:
    litres: f32 = 0.0
    kind: i32 = 0


@resource
class Rate:
    litres: f32 = 0.0


@event
class WentOut:
    who: Entity
    cause: Cause
    kind: i32


@system
def burn(me: Entity, oil: Mut[Oil], rate: Rate, time: Time, out: Writer[WentOut]) -> None:
    if oil.litres > 0:
        oil.litres -= rate.litres * time.dt
        if oil.litres <= 0:
            out.send(WentOut(me, Cause.EMPTY, oil.kind))


def lantern_of(context, spawn):
    lantern = spawn.kind.part(LANTERN)
    return [Oil(lantern.oil, spawn.kind_row)] if lantern else []


def no_overfull_lantern(context):
    if any((oil["litres"] > 100).any() for _, oil in context.world.query(Oil)):
        raise InvariantError("overfull")


LANTERNS = wb.Feature(
    "lanterns",
    systems={"effects": [burn]},
    sections=[LANTERN, BURNING],
    tables=lambda context: [Rate(context.content[BURNING].rate)],
    components=lantern_of,
    events={"went_out": wb.Report(WentOut, kind=lambda content: content[KINDS].names)},
    validate=no_overfull_lantern,
)
WATCHMAN = {"kinds": {"watchman": {"extends": "soldier", "lantern": {"oil": 2}}}}


def test_a_users_feature_brings_content_components_systems_and_events(flat_level):
    sim = wb.Simulation(flat_level, features=[*wb.FEATURES, LANTERNS], content=[WATCHMAN])
    watchman, soldier = sim.spawn("watchman", at=(0, 0, 0)), sim.spawn("soldier", at=(3, 0, 0))
    sim.step(119)
    assert len(sim.events("went_out")) == 0
    sim.step(2)
    assert sim.events("went_out").tolist() == [(watchman.id, "empty", "watchman")]
    assert not sim.world.has(soldier.id, Oil)
    assert watchman.attribute("dash_charges") == 2
    sim.world.get(watchman.id, Oil).litres = 101
    with pytest.raises(InvariantError, match="overfull"):
        sim.validate()


def test_its_content_is_unknown_without_it(flat_level):
    with pytest.raises(ContentError, match=r"kinds\.watchman\.lantern: there is no such key"):
        wb.Simulation(flat_level, content=[WATCHMAN])


def test_features_that_cannot_work_together_are_refused(flat_level):
    for feature, error, message in [
        (wb.Feature("riders", requires=["mounts"]), UsageError, "'riders' needs 'mounts'"),
        (wb.Feature("melee"), UsageError, "Two features are named 'melee'"),
        (wb.Feature("late", systems={"efects": [burn]}), UsageError, "Did you mean 'effects'"),
        (wb.Feature("loud", events={"kill": WentOut}), DefinitionError, "'kill', which is taken"),
    ]:
        with pytest.raises(error, match=message):
            wb.Simulation(flat_level, features=["melee", feature])


def test_reloaded_numbers_take_hold_at_once_and_a_restore_takes_them_back(flat_level, tmp_path):
    file = tmp_path / "burning.toml"
    file.write_text("burning.rate = 0.5")
    sim = wb.Simulation(flat_level, features=[LANTERNS], content=[WATCHMAN, file])
    oil = sim.world.get(sim.spawn("watchman", at=(0, 0, 0)).id, Oil)
    sim.step(60)
    snapshot = sim.snapshot()
    file.write_text("burning.rate = 0.25")
    sim.reload()
    sim.step(60)
    assert (oil.litres, sim.content[BURNING].rate) == pytest.approx((2 - 0.5 - 0.25, 0.25), abs=1e-4)
    sim.restore(snapshot)
    sim.step(60)
    assert (oil.litres, sim.content[BURNING].rate) == pytest.approx((2 - 0.5 - 0.5, 0.5), abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"burning": {"rate": float("nan")}}, "must be a finite number"),
        ({"kinds": {"giant": {}}}, r"change to kinds\.giant"),
        ({"kinds": {"dummy": {"radius": 0.5}}}, r"change to kinds\.dummy\.radius"),
        ({"kinds": {"dummy": {"lantern": {}}}}, r"change to kinds\.dummy\.lantern"),
    ],
)
def test_a_reload_that_state_cannot_follow_changes_nothing(flat_level, change, message):
    sim = wb.Simulation(flat_level, features=[LANTERNS])
    content = sim.content
    before = sim.checksum()
    with pytest.raises(ContentError, match=message):
        sim.reload([{"burning": {"rate": 3}}, change])
    assert sim.content is content
    assert sim.checksum() == before


SUBSETS = [subset for size in (0, 1, len(wb.FEATURES) - 1) for subset in itertools.combinations(wb.FEATURES, size)]


@pytest.mark.parametrize("features", SUBSETS, ids="+".join)
def test_any_features_can_be_left_out_and_the_rest_still_work(flat_level, features):
    sim = wb.Simulation(flat_level, features=features)
    dasher, striker, rider, jumper = sim.spawn_many("soldier", at=[(0, y, 0) for y in (-30, -10, 10, 30)])
    target = sim.spawn("dummy", at=(3, -10, 0), team=1)
    sim.step()
    for character, action in ((dasher, "dash"), (striker, "strike"), (rider, "mount"), (jumper, "jump")):
        character.press(action)
    sim.step(10)
    assert jumper.position[2] > 0.3
    sim.step(240)
    assert (dasher.position[0] > 6) == ("mobility" in features)
    assert (target.attribute("health") == 66) == ("melee" in features)
    assert rider.has_tag("State.Mounted") == ("mounts" in features)

    jumper.go_to((0, 33, 0))
    sim.step(120)
    assert math.dist(jumper.position, (0, 33, 0)) < 0.5

    if "brains" in features:
        fighter = sim.spawn("soldier", at=(-5, 30, 0), team=1, brain="fighter")
        sim.step(120)
        assert math.dist(fighter.position, (-5, 30, 0)) > 1
    else:
        with pytest.raises(UsageError, match="'brains' feature, which is off"):
            sim.spawn("soldier", at=(0, 0, 0), brain="fighter")
    sim.validate()


def test_a_feature_that_is_off_runs_no_system_and_its_members_say_so(flat_level):
    every = set(wb.Simulation(flat_level).timings())
    for name in wb.FEATURES:
        assert set(wb.Simulation(flat_level, features=set(wb.FEATURES) - {name}).timings()) < every
    with pytest.raises(UsageError, match="'mounts' feature, which is off"):
        _ = wb.Simulation(flat_level, features=[]).spawn("soldier", at=(0, 0, 0)).mount
