"""Every scene has its outcome under every transformation. To add one, write a script in `scenes`."""

from functools import cache

import numpy as np
import pytest

from tests.gameplay.scene import SCENES
from tests.gameplay.scenes import firearms, items, melee, mounts, movement, powers  # noqa: F401
from tests.gameplay.stage import Run
from tests.gameplay.transformations import TRANSFORMATIONS
from warband.components.movement import Mode
from warband.content import KINDS
from warband.content.abilities.schema import ABILITIES
from warband.content.mounts.schema import MOUNT

RULE_TOLERANCE = 0.06  # metres, or metres a second


@cache
def seen_under(transformation):
    return Run(SCENES, TRANSFORMATIONS[transformation]).seen if transformation != "plain" else plain_run().seen


@cache
def plain_run():
    return Run(SCENES, TRANSFORMATIONS["plain"])


def differences(seen, expected, tolerance):
    def is_same(got, wanted):
        if np.asarray(wanted).dtype.kind in "fi" and np.shape(got) == np.shape(wanted):
            return np.allclose(got, wanted, rtol=0, atol=tolerance)
        return np.array_equal(got, wanted)

    return {key: (seen.get(key), wanted) for key, wanted in expected.items() if not is_same(seen.get(key), wanted)}


@pytest.mark.parametrize(
    ("name", "scene"),
    [
        pytest.param(name, scene, id=f"{name}-{scene.name}")
        for name, transformation in TRANSFORMATIONS.items()
        for scene in SCENES
        if transformation.applies_to(scene)
    ],
)
def test_a_scene_has_its_outcome(name, scene):
    tolerance = TRANSFORMATIONS[name].tolerance
    seen = seen_under(name)[scene.name]
    if isinstance(seen, Exception):
        raise seen
    assert not differences(seen, scene.outcome, max(tolerance or 0, RULE_TOLERANCE))
    if tolerance is not None:
        assert not differences(seen, seen_under("plain")[scene.name], tolerance)


def test_the_scenes_cover_every_ability_mode_and_mount():
    run = plain_run()
    content = run.sim.content
    assert {event["ability"] for event in run.log["ability_started"]} == set(content[ABILITIES])
    assert {event["new"] for event in run.log["mode_changed"]} == set(Mode)
    assert set(mounts.KINDS) == {name for name, kind in content[KINDS].items() if kind.part(MOUNT)}
