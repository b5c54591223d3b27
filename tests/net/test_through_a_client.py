"""Short scenes come out the same whether their hero is played directly or through a client, 150 ms away.

Each starts from one state in two simulations, and the direct one waits for as long as an input takes to be used.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import methodcaller as call

import numpy as np
import pytest

import warband as wb
from tests.net.rig import Match
from warband.components.body import Transform
from warband.components.intent import Action, Intent
from warband.components.movement import Mode, Movement
from warband.content import action_names
from warband.content.abilities.schema import ABILITIES
from warband.content.mounts.schema import mount_kinds
from warband.ecs import Mut, Time, Vec3, system
from warband.spatial import Platform, Volume

LAKE = (0, 100, -1)
DECK = (0, -100, 1.05)
TUNNEL = (100, 0, 0)
LEVEL = wb.Level.from_boxes(
    [
        ((-60, -130, -1), (130, 60, 0)),
        ((-60, 60, -9), (130, 140, -8)),
        ((4, 18, 0), (5, 26, 3)),  # a wall
        ((102, -60, 1.5), (106, 60, 3)),  # and a roof to crawl under
    ]
).with_(
    volumes=[Volume("water", (-60, 60, -8), (130, 140, 0))],
    platforms=[Platform((-15, -115, 0.8), (15, -85, 1), path=[(4, 0, 0)], speed=2)],
)
FORWARD = call("steer", forward=1)
HALT = call("steer")


@system
def glide(movement: Mut[Movement], transform: Mut[Transform], intent: Intent, time: Time) -> None:
    if intent.is_held(Action.COUNTER):
        movement.mode = Mode.CUSTOM
        transform.position += Vec3(2, 0, 1) * time.dt
    elif movement.mode == Mode.CUSTOM:
        movement.mode = Mode.FALLING


GLIDING = wb.Feature("gliding", systems={"movement": [glide]})


@dataclass
class Scene:
    script: dict[int, Callable[[wb.Character], object]]  # by tick
    shows: str  # an event, an ability that starts or a mode that is reached, so that it is known to have happened
    ticks: int = 70
    at: tuple[float, float, float] = (0, 0, 0)
    set_up: Callable[[wb.Simulation, wb.Character], object] = lambda sim, hero: None
    is_predicted: bool = True  # nothing in it calls for a correction
    foes: list[tuple[float, float, float]] = field(default_factory=list)


def each(*steps):
    return lambda hero: [step(hero) for step in steps]


def press(action):
    return call("press", action)


def ability(name, **more):
    return Scene({0: press(name)}, name, **{"foes": [(2, 0, 0)], **more})


def ride(kind, *, at=(0, 0, 0), up=0):
    script = {
        0: each(call("select_mount", kind), call("set_sprint", "toggle"), call("mount_request", "summon")),
        130: each(call("steer", forward=1, yaw=0.4, up=up), press("sprint")),
        150: press("jump"),
        190: call("steer", up=-up),
        280: press("dismount"),
    }
    return Scene(script, "mounted", 380, at, lambda sim, hero: hero.grant_mount(kind), is_predicted=False)


def stock(sim, hero):
    for item in ("fibre", "scrap", "pistol"):
        hero.give(item, 6)


def block_the_navmesh(sim, hero):
    sim.add_obstacle((2, -3, 0), (3, 3, 2))
    hero.set_mode("nav_walking")


def nearest_foe(hero):
    return hero.sensed().other[0]


SCENES = {
    "run": Scene({0: FORWARD, 20: call("steer", right=1, yaw=2), 40: HALT}, "walking"),
    "crouch": Scene({0: each(call("hold", "crouch"), FORWARD), 40: each(call("release", "crouch"), HALT)}, "walking"),
    "jump": Scene({0: press("jump")}, "falling", 90),
    "double jump": Scene({0: press("jump"), 20: press("jump")}, "double_jump", 130),
    "dash": Scene({0: press("dash")}, "dash"),
    "swim": Scene({0: call("steer", forward=1, up=-1), 40: HALT}, "swimming", 240, LAKE),
    "fly": Scene(
        {0: call("steer", forward=1, up=1), 20: HALT}, "flying", 200, set_up=lambda sim, hero: hero.set_mode("flying")
    ),
    "custom mode": Scene({0: call("hold", "counter"), 20: call("release", "counter")}, "custom"),
    "navmesh walk": Scene({0: FORWARD, 30: HALT}, "nav_walking", set_up=lambda sim, hero: hero.set_mode("nav_walking")),
    "navmesh walk into an obstacle": Scene({0: FORWARD, 50: HALT}, "nav_walking", set_up=block_the_navmesh),
    "platform": Scene({0: FORWARD, 10: press("jump"), 40: HALT}, "jump", 100, DECK),
    "strike": ability("strike", foes=[(3, 0, 0)]),
    "crouched strike": Scene({0: call("hold", "crouch"), 10: press("strike")}, "hit", foes=[(2, 0, 0)]),
    "counter": ability("counter"),
    "fire": Scene({0: call("hold", "fire"), 30: call("release", "fire")}, "fire", foes=[(9, 0, 0)]),
    "aim": Scene({0: call("hold", "aim"), 20: press("fire"), 40: call("release", "aim")}, "aim", foes=[(9, 0, 0)]),
    "tilt and fire": Scene(
        {0: each(call("tilt", 0.6), press("fire")), 20: each(call("tilt", None), press("fire"))},
        "hit",
        foes=[(9, 0, 0)],
    ),
    "load and fire": Scene(
        {0: each(call("load", "electric"), press("fire")), 20: call("load", None)},
        "hit",
        foes=[(9, 0, 0)],
        set_up=lambda sim, hero: hero.give("electric_round"),
    ),
    "swimming shot": Scene({0: press("fire")}, "shot", at=LAKE),
    "use and fire": Scene({0: each(call("use", "pistol"), press("fire"))}, "equipped", foes=[(9, 0, 0)], set_up=stock),
    "drop and gather": Scene({0: call("drop", "scrap", 2), 30: press("interact")}, "looted", set_up=stock),
    "craft and drop": Scene(
        {0: each(call("craft", "nylon"), call("drop", "nylon")), 30: press("interact")}, "looted", set_up=stock
    ),
    "pickup": Scene({0: press("interact")}, "equipped", set_up=lambda sim, hero: sim.spawn_pickup("mma4", (1, 0, 0))),
    **{name: ability(name) for name in ("telek_fast_push", "telek_fast_push_ai", "special_punch")},
    **{name: ability(name) for name in ("heal_around", "heal_around_adv", "night_vision", "thermal_vision")},
    **{name: ability(name, foes=[], ticks=40) for name in ("rookie_squad", "professional_squad")},
    "combination": Scene({0: call("hold", "sprint"), 5: press("strike")}, "special_punch", foes=[(2, 0, 0)]),
    "telek_find": ability("telek_find", set_up=lambda sim, hero: sim.spawn_loot("wire", (0, 5, 0))),
    "telek_throw_prop": ability(
        "telek_throw_prop", foes=[(6, 0, 0)], set_up=lambda sim, hero: sim.spawn_prop("crate", (0, 2, 0))
    ),
    "teleport": Scene(
        {0: each(press("teleport"), FORWARD), 30: each(press("teleport"), HALT), 60: press("teleport")},
        "teleport",
        100,
    ),
    "go round a wall": Scene({0: call("go_to", (9, 22))}, "arrived", 260, (0, 22, 0), is_predicted=False),
    "go under a roof": Scene(
        {0: each(call("hold", "crouch"), call("go_to", (108, 0, 0)))}, "arrived", 330, TUNNEL, is_predicted=False
    ),
    "go and stop": Scene({0: call("go_to", (20, 5, 0), 3), 40: call("stop")}, "walking", 100, is_predicted=False),
    "go and steer": Scene(
        {0: call("go_to", (20, 5, 0)), 40: call("steer", forward=1, yaw=3), 60: HALT},
        "walking",
        110,
        is_predicted=False,
    ),
    "chase": Scene(
        {0: lambda hero: hero.chase(nearest_foe(hero))}, "walking", 150, foes=[(8, 3, 0)], is_predicted=False
    ),
    "horse": ride("horse"),
    "griffin": ride("griffin", up=1),
    "dolphin": ride("dolphin", at=LAKE),
    "pony": ride("pony"),
    "destrier": ride("destrier"),
    "mounted order and shot": Scene(
        {0: each(call("select_mount", "horse"), press("mount")), 100: call("go_to", (15, 9, 0)), 120: press("fire")},
        "arrived",
        380,
        is_predicted=False,
    ),
}
READS = ("mode", "height", "alive", "inventory", "session", "goal_status", "skills", "experience")


@pytest.fixture(scope="module")
def stage():
    features = [*wb.FEATURES, GLIDING]
    match = Match(level=LEVEL, features=features, kind="hero")
    client = match.join()
    hero = match.real(client)
    hero.grant_xp(10**6)
    while hero.learnable():
        hero.learn(hero.learnable()[0])
    return match, client, wb.Simulation(LEVEL, features=features)


def clear(match, client, scene):
    hero = match.real(client)
    client.character.steer(yaw=0)
    for action in action_names(match.sim.content):
        client.character.release(action)
    match.run(15)
    hero.respawn(scene.at, yaw=0)
    match.run(3)
    for other in match.sim.crowd():
        if other != hero and other.exists:
            other.despawn()
    for obstacle in match.sim.obstacles():
        obstacle.remove()
    hero.set_mode("falling")
    match.run(25)
    match.sim.spawn_many("dummy", at=np.reshape(scene.foes, (-1, 3)), team=1)
    scene.set_up(match.sim, hero)
    match.run(25)


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_comes_out_as_it_does_directly(stage, name):
    match, client, direct = stage
    scene = SCENES[name]
    clear(match, client, scene)
    direct.restore(match.sim.snapshot())
    lead = client.sim.tick - match.sim.tick
    assert lead > 5
    direct.step(lead)
    hero = direct.character(client.character.id)
    corrections = client.statistics.corrections
    happened, served, heard, reached = Counter(), Counter(), Counter(), set()
    for tick in range(scene.ticks + 2 * lead):
        if tick in scene.script:
            scene.script[tick](hero)
            scene.script[tick](client.character)
        client.step()
        match.server.step()
        assert client.refusals == ()
        if tick < scene.ticks:
            direct.step()
            reached |= {hero.mode, *direct.events("ability_started").ability}
            happened.update(counts(direct))
        if lead <= tick < scene.ticks + lead:
            served.update(counts(match.sim))
        if tick == scene.ticks + lead - 1:
            assert_alike(match.sim, direct, hero.id, 1e-4)
        heard.update(counts(client))
    assert scene.shows in reached or happened[scene.shows]
    assert +served == +happened
    assert +heard == +happened
    direct.step(2 * lead)
    assert_alike(client.sim, direct, hero.id, 0.02, others=name not in ("rookie_squad", "professional_squad"))
    assert client.statistics.corrections == corrections or not scene.is_predicted


WATCHED = ("hit", "kill", "shot", "strike", "dash", "jump", "cue", "ability_started", "ability_refused", "looted")
WATCHED += ("equipped", "arrived", "unreachable", "mounted", "dismounted", "teleported", "summoned")


def counts(source):
    return {name: len(source.events(name)) for name in WATCHED}


def assert_alike(sim, direct, who, tolerance, others=True):
    hero, expected = sim.character(who), direct.character(who)
    assert hero.position == pytest.approx(expected.position, abs=tolerance)
    assert {name: getattr(hero, name) for name in READS} == {name: getattr(expected, name) for name in READS}
    assert sim.crowd().id.tolist() == direct.crowd().id.tolist()
    for other in direct.crowd() if others else ():
        seen = sim.character(other.id)
        assert seen.position == pytest.approx(other.position, abs=tolerance)
        if other.kind in ("hero", "dummy"):
            assert seen.attribute("health") == pytest.approx(other.attribute("health"))


def test_the_scenes_cover_every_ability_mode_and_mount(stage):
    content = stage[0].sim.content
    shown = {scene.shows for scene in SCENES.values()}
    assert shown >= set(content[ABILITIES]) | set(Mode) - {Mode.NONE}  # which is a rider's
    assert set(SCENES) >= set(mount_kinds(content))
