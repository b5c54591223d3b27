"""Mistakes in a brain are refused with the key and the remedy."""

import re
import tomllib

import pytest

import warband as wb


def with_rule(**rule):
    return {"states": {"idle": {"rules": {"rule": rule}}}}


@pytest.mark.parametrize(
    ("brain", "message"),
    [
        (with_rule(go="idel"), r"states.idle.rules.rule.go = .idel.*'idle'"),
        (with_rule(press=["jmup"]), r"press\[0\].*'jump'"),
        (with_rule(go="idle", tags={"all": ["State.Stuned"]}), r"rule.tags.all\[0\].*State.Stunned"),
        (with_rule(go="idle", near={"within": 1, "tags": {"none": ["Nope"]}}), r"near.tags.none\[0\]"),
        (with_rule(go="idle", target={"below": {"helth": 1}}), r"helth.*'health'"),
        (with_rule(go="idle", near={"within": 1000}), r"near.within = 1000.*100"),
        (with_rule(go="idle", near={"within": 1, "at_most": 0}), "Lower `at_least`"),
        (with_rule(go="idle", target={"exists": False, "within": 1}), "does not exist"),
        (with_rule(go="idle", target={"within": 1, "beyond": 2}), "two rules"),
        (with_rule(rate=1), "does nothing"),
        (with_rule(pick=True), "needs a `near`"),
        ({"start": "nowhere", "states": {"idle": {}}}, r"brains.test.start.*no such state"),
        ({"rules": {"hop": {"press": ["jump"]}}}, "only in a state"),
        ({"states": {"idle": {"move": "wonder"}}}, "'wander'"),
        ({"states": {"idle": {"hold": ["crouh"]}}}, "'crouch'"),
        ({"states": {"idle": {"speed_spread": 1}}}, "less than `speed`"),
        ({"think_every": 0}, "think_every"),
    ],
)
def test_a_mistake_is_named(flat_level, brain, message):
    with pytest.raises(wb.WarbandError, match=message):
        wb.Simulation(flat_level, features=["brains"], content=[{"brains": {"test": brain}}])


def test_a_brain_extends_another_rule_by_rule(flat_level):
    rules = {"jump": {"rate": 5}, "unset": ["dash"]}
    hopper = {"brains": {"hopper": {"extends": "fighter", "states": {"roam": {"rules": rules}}}}}
    sim = wb.Simulation(flat_level, features=["brains", "mobility"], content=[hopper])
    sim.spawn_many("soldier", at=flat_level.sample(100, spacing=1), brain="hopper")
    sim.step(120)
    assert len(sim.events("jump")) >= 100
    assert len(sim.events("dash")) == 0


def test_the_brains_in_the_manual_work(flat_level, run_python, pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "ai.md").read_text()
    run_python(*re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    content = map(tomllib.loads, re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    sim = wb.Simulation(flat_level, features=["brains", "melee"], content=content)
    for y, brain in enumerate(["guard", "berserker"]):
        sim.spawn("soldier", at=(0, 30 * y, 0), brain=brain)
    foes = sim.spawn_many("dummy", at=[(2, 0, 0), (2, 30, 0)], team=1)
    sim.step(600)
    assert not foes.alive.any()
