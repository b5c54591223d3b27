"""Mounts as content."""

import re

import pytest

import warband as wb
from tests.features.mounts.scenes import press_and_wait, riding_scene, spawn_seated, speed, wait
from warband.errors import ContentError

CAMEL = """
[kinds.camel]
radius = 0.7
height = 2.2
blocking = "all_but_friendly_mounts"
movement = { walk_speed = 7.0, braking_friction_factor = 0.2 }

[kinds.camel.mount]
profile = "ephemeral_utility"
seat = [-0.2, 0.1, 1.4]
envelope_height = 3.2
sprint_speed = 10.0

[skins.white_camel]
kind = "camel"

[kinds.soldier.rider]
summons = "camel"
skin = "white_camel"
sprint = "toggle"
"""


def test_a_user_adds_a_camel_with_no_python(tmp_path):
    (file := tmp_path / "camel.toml").write_text(CAMEL)
    sim = riding_scene(file)
    hero = spawn_seated(sim, yaw=0.0)
    assert (hero.mount.kind, hero.mount.skin, hero.owns_mount("horse")) == ("camel", "white_camel", False)
    assert hero.position - hero.mount.position == pytest.approx([-0.2, -0.1, 1.4])
    hero.steer(forward=1, yaw=2.0)
    wait(sim, 2)
    assert speed(hero) == pytest.approx(7, abs=0.01)
    press_and_wait(sim, hero, "sprint", seconds=1)
    assert speed(hero) == pytest.approx(10, abs=0.01)
    file.write_text(CAMEL.replace("10.0", "11.0"))
    sim.reload()
    wait(sim, 1)
    assert speed(hero) == pytest.approx(11, abs=0.01)
    assert press_and_wait(sim, hero, "dismount") == ("accepted", "none")


def test_a_skin_changes_nothing_but_the_name():
    paths = []
    for skin in (None, "black_horse"):
        sim = riding_scene()
        hero = sim.spawn("soldier", at=(0, 0, 0))
        hero.select_mount("horse", skin)
        hero.steer(forward=1, right=0.5)
        press_and_wait(sim, hero, "mount", seconds=2)
        assert hero.mount.skin == (skin or "")
        paths.append(hero.position.tolist())
    assert paths[0] == paths[1]


def horse(**mount):
    return {"kinds": {"horse": {"mount": mount}}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"kinds": {"camel": {"mount": {}}}}, "kinds.camel.mount.profile"),
        (horse(profile="ephemeral"), "ephemeral_utility"),
        (horse(seat=[0.7, 0, 1]), "seat.*outside the envelope"),
        (horse(seat=[0, 0, 2.8]), "seat.*outside the envelope"),
        (horse(envelope_height=1.5), "does not hold the mount"),
        (horse(envelope_radius=0.3), "less than the mount's own radius"),
        (horse(sprint_speed=5), "less than its top speed of 9"),
        (horse(flying={}, aquatic={}), "both `flying` and `aquatic`"),
        (horse(following={}), "does not follow"),
        (horse(gaits={"run_from": 2}), "must rise"),
        (horse(profile="persistent_companion"), "has health"),
        ({"kinds": {"horse": {"character": {}}}}, "has no health"),
        ({"kinds": {"horse": {"movement": {"walk_speed": 0}}}}, "cannot move"),
        ({"kinds": {"pony": {"mount": {"temperament": {}}}}}, "only a `deep_animal`"),
        ({"kinds": {"pony": {"character": {"effects": ["stagger"]}}}}, "starts with no `effects`"),
        ({"kinds": {"dolphin": {"mount": {"aquatic": {"draught": 0.2}}}}}, "too shallow"),
        ({"kinds": {"soldier": {"rider": {"summons": "dummy"}}}}, "'dummy' is no mount"),
        ({"kinds": {"soldier": {"rider": {"summons": "pony", "skin": "black_horse"}}}}, "is a skin for 'horse'"),
        ({"kinds": {"pony": {"rider": {}}}}, "can ride"),
        ({"skins": {"black_horse": {"sprint_speed": 20}}}, "`sprint_speed` would change gameplay"),
        ({"skins": {"black_horse": {"movement": {"walk_speed": 20}}}}, "`movement` would change gameplay"),
        ({"skins": {"black_horse": {"kind": "griffin"}}}, "does not fit 'griffin'"),
        ({"skins": {"black_horse": {"kind": "soldier"}}}, "'soldier' is no mount"),
    ],
)
def test_what_cannot_work_is_refused(flat_level, content, message):
    with pytest.raises(ContentError, match=message):
        wb.Simulation(flat_level, content=[content], features=["mounts"])


def test_the_examples_in_the_manual_run(tmp_path, capsys, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "mounts.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    exec(blocks["python"], {})
    assert capsys.readouterr().out.startswith("mounted sprint\n")
    (file := tmp_path / "camel.toml").write_text(blocks["toml"])
    assert spawn_seated(riding_scene(file)).mount.skin == "white_camel"
