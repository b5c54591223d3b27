"""A player's choices reach the server once and in order, and the server checks them."""

import math

import numpy as np
import pytest

from tests.net.rig import BAD, Match, bare_player
from warband.components.firearms import ShooterSettings
from warband.components.items import Loot
from warband.errors import LimitError, UsageError
from warband.net.access import rules
from warband.net.protocol.calls import MAX_CALLS_PER_TICK, Call, decode_refusals
from warband.net.protocol.inputs import Input, encode_inputs
from warband.net.protocol.wire import MessageKind


@pytest.fixture(scope="module")
def match():
    match = Match(features=None, kind="hero", places=[(0, 5 * number, 0) for number in range(30)], view_radius=200)
    match.join()
    return match


def refusals_during(match, client, ticks):
    return [refusal for _ in range(ticks) for refusal in (match.run(), client.refusals)[1]]


def test_each_call_is_made_once_over_a_bad_link_and_an_outage():
    match = Match(BAD, features=None, kind="hero")
    client = match.join()
    hero, real = client.character, match.real(client)
    real.give("scrap", 500)
    match.run(40)
    for tick in range(200):
        match.link.loss = 1 if 60 <= tick < 120 else 0.1
        for frame in range(3):
            hero.tilt(math.sin(tick + frame / 3))
        hero.drop("scrap")
        assert hero.count("scrap") == 499 - tick  # and no rollback brings one back
        match.run()
    for _ in range(100):  # more than one input holds
        hero.drop("scrap")
    match.run(150)
    assert hero.count("scrap") == real.count("scrap") == 200
    assert match.sim.world.get(real.id, ShooterSettings).pitch == pytest.approx(math.sin(199 + 2 / 3))
    assert sum(loot["count"].sum() for _, loot in match.sim.world.query(Loot)) == 300


def test_a_choice_that_the_server_turns_down_is_reported(match):
    client = match.clients[0]
    hero, real = client.character, match.real(client)
    assert not hero.use("pistol")
    real.give("pistol")
    match.run(20)
    assert hero.use("pistol")
    match.run(2)
    assert hero.wears("pistol")
    real.drop("pistol")
    assert refusals_during(match, client, 40) == [("use", "It has no such item, or is dead.")]
    assert not hero.wears("pistol")


def test_bad_arguments_and_too_many_calls_raise_at_once(match):
    client = match.clients[0]
    hero = client.character
    for attempt in (lambda: hero.tilt(3), lambda: hero.use("nothing"), lambda: hero.go_to([[1, 2], [3]])):
        with pytest.raises(UsageError):
            attempt()
    for _ in range(256):
        hero.drop("wire")
    with pytest.raises(LimitError, match="256 calls are waiting"):
        hero.drop("wire")
    assert refusals_during(match, client, 60) == []


def test_a_companion_takes_its_owners_order_and_nobody_elses(match):
    client = match.clients[0]
    hero, real = client.character, match.real(client)
    real.grant_mount("pony")
    hero.select_mount("pony")
    hero.mount_request("summon")
    match.until(lambda: hero.session.state == "mounted")
    hero.press("dismount")
    match.until(lambda: hero.session.state == "on_foot")
    client.sim.crowd([hero.companion.id]).order("wait")
    match.run(20)
    link, _ = join_bare(match)
    send(match, link, Call("order", real.companion.id, {"order": "follow"}).encode())
    assert refusals_of(link) == [("order", f"Character {real.companion.id} is not the player's.")]
    waiting_at = real.companion.position
    hero.go_to((-12, 0))
    match.until(lambda: hero.goal_status == "arrived")
    assert real.companion.position == pytest.approx(waiting_at, abs=0.01)


def test_the_hosts_order_steers_a_player_until_it_takes_the_stick(match):
    client = match.clients[0]
    real = match.real(client)
    goal = real.position + np.array([0, -5, 0])
    real.go_to(goal)
    match.until(lambda: client.character.goal_status == "going")
    match.until(lambda: client.character.goal_status == "arrived")
    assert real.position == pytest.approx(goal, abs=0.7)
    real.go_to((-90, 0))
    match.run(30)
    client.character.steer(forward=1, yaw=0)
    match.run(50)
    assert (real.goal_status, real.velocity[0] > 1) == ("none", True)
    client.character.stop()
    match.run(40)
    assert not real.velocity.any()


def join_bare(match):
    link = bare_player(match)
    match.run(12)
    link.sequence = 0
    return link, match.server.players[-1].character


def send(match, link, calls, ticks=20):
    link.sequence += 1
    link.send(encode_inputs(link.sequence, [Input(calls=calls)]), reliable=False)
    match.run(ticks)


def refusals_of(link):
    return [each for data in link.receive() if data[0] == MessageKind.REFUSALS for each in decode_refusals(data)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('["give",ME,{"item":"scrap"}]', "may not use 'give'"),
        ('["_write",ME,{}]', "may not use '_write'"),
        ('["drop",1,{"item":"scrap"}]', "not its own"),
        ('["mount_request",ME,{"ask":"travel"}]', "cannot give `mount_request`"),
        ('["drop",ME,{"self":1}]', "other arguments"),
        ('["drop",ME,{"item":{}}]', "cannot be read"),
        ('["drop",ME,{"item":"scrap","count":99999999999999999999}]', "cannot be read"),
        ("[" * 890, "cannot be read"),
        ("\xff", "cannot be read"),
        ('["stop",ME,{}]\n' * (MAX_CALLS_PER_TICK + 1), "too many calls"),
    ],
    ids=lambda value: value[:20],
)
def test_a_forged_call_gets_its_sender_dropped(match, line, reason):
    link, character = join_bare(match)
    send(match, link, line.replace("ME", str(character.id)).encode("latin-1"), 10)
    assert reason in link.closed
    assert not character.exists
    assert match.server.players[0].connected


def test_a_client_cannot_chase_one_that_it_does_not_see(match):
    link, character = join_bare(match)
    hidden = match.sim.spawn("dummy", at=(195, -195, 0))
    send(match, link, Call("chase", character.id, {"target": hidden.id}).encode())
    assert refusals_of(link) == [("chase", "Its `target` is not in view.")]
    assert character.goal_status == "none"


def test_no_argument_harms_the_server_or_gains_anything(match):
    link, character = join_bare(match)
    sound = {"goal": [1, 2], "target": 1, "ask": "dismiss", "kind": "horse", "how": "hold", "order": "wait"}
    sound |= {"skill": "x", "recipe": "nylon", "item": "wire", "pitch": 0, "ammunition": "ball"}
    odd = [None, True, -1, 0, 2**63 - 1, 1e9, 1e-300, 1e308, math.nan, math.inf, "", "\ud800", [], [1], [1e9, 0, -1e9]]
    lines = []
    for member in rules.CALLS:
        parameters = rules.signature_of(member).parameters
        needed = {name: sound[name] for name, each in parameters.items() if each.default is each.empty}
        variants = [needed, needed | {"formation": "line"}] if member == "go_to" else [needed]
        calls = [each | {name: value} for each in variants for name in parameters if name != "ask" for value in odd]
        lines += [Call(member, character.id, arguments).encode() for arguments in calls]
    before = character.inventory, character.skills, character.position
    began = match.sim.tick
    for line in lines:
        send(match, link, line, 1)
    match.run(20)
    assert link.closed is None
    assert len(refusals_of(link)) > 200
    assert (character.inventory, character.skills) == before[:2]
    assert np.linalg.norm(character.position - before[2]) < 6.1 * (match.sim.tick - began) / 60
    match.sim.validate()


def test_sending_faster_gets_no_more_calls_made(match):
    link, character = join_bare(match)
    character.give("wire", 10_000)
    full = Input(calls=Call("drop", character.id, {"item": "wire"}).encode() * MAX_CALLS_PER_TICK)
    for first in range(1, 101, 25):
        link.send(encode_inputs(first, [full] * 25), reliable=False)
    counts = [(match.run(), character.count("wire"))[1] for _ in range(90)]
    assert np.diff(counts).min() == -MAX_CALLS_PER_TICK
