"""Every state against every event, and the protocol of requests."""

from functools import cache

import pytest

from tests.features.mounts.scenes import (
    mounts_in,
    outcome,
    press_and_wait,
    riding_scene,
    spawn_owner,
    spawn_seated,
    step_until,
    wait,
)
from warband.components.mounts.rider import REQUEST_HISTORY_LENGTH
from warband.errors import UsageError

STATES = ["on_foot", "summon_pending", "mounting", "mounted", "dismount_pending", "dismounting", "recovering"]
SEATED = {"mounting", "mounted", "dismount_pending"}
EVENTS = {
    "summon": lambda hero: hero.press("mount"),
    "mount": lambda hero: hero.mount_request("mount", target=hero),
    "dismount": lambda hero: hero.press("dismount"),
    "dismiss": lambda hero: hero.mount_request("dismiss"),
    "attack": lambda hero: hero.mount_request("attack"),
    "interact": lambda hero: hero.mount_request("interact"),
    "forced": lambda hero: hero.mount_request("forced"),
    "crowd_control": lambda hero: hero.apply_effect("stun", seconds=1),
    "death": lambda hero: hero.apply_effect("damage", amount=1000),
    "travel": lambda hero: hero.teleport((50, 50, 0)),
}
BUSY = "transition_busy"
BAD_STATE = "invalid_rider_state"
RECOVERY = "server_recovery"
# A reason is a rejection that changes nothing. Otherwise: the states entered, and the request's status so far.
FORCED = (["recovering", "on_foot"], "accepted")
IGNORED = ([], None)
EXITING = (["dismount_pending"], None)
ACCEPTED = ([], "accepted")
PENDING = (["summon_pending"], None)
CANCELLED = (["on_foot"], "accepted")
EXPECTED = {
    "on_foot":          [PENDING, "target_invalid", BAD_STATE, "target_invalid", *[BAD_STATE] * 3, *[IGNORED] * 3],
    "summon_pending":   [BUSY, BUSY, BUSY, BUSY, CANCELLED, CANCELLED, *[FORCED] * 4],
    "mounting":         [BUSY, BUSY, BUSY, BUSY, BUSY, BUSY, *[FORCED] * 4],
    "mounted":          [BAD_STATE, BAD_STATE, EXITING, EXITING, EXITING, EXITING, *[FORCED] * 4],
    "dismount_pending": [BUSY, BUSY, BUSY, BUSY, ([], None), ([], None), *[FORCED] * 4],
    "dismounting":      [BUSY, BUSY, BUSY, BUSY, ACCEPTED, ACCEPTED, *[FORCED] * 4],
    "recovering":       [*[RECOVERY] * 6, ACCEPTED, *[IGNORED] * 3],
}  # fmt: skip


@cache
def state_snapshots():
    """One rider, and a snapshot of it just after it has entered each state."""
    stall = [
        ((29, -1, 0), (29.3, 1, 4)),
        ((30.7, -1, 0), (31, 1, 4)),
        ((29, -1, 0), (31, -0.7, 4)),
        ((29, 0.7, 0), (31, 1, 4)),
    ]
    sim = riding_scene(boxes=stall)
    hero = spawn_owner(sim)
    found = {}
    found["on_foot"] = sim.snapshot()
    for state in STATES[1:-1]:
        if state in ("summon_pending", "dismount_pending"):
            hero.press("mount" if state == "summon_pending" else "dismount")
        step_until(sim, lambda state=state: hero.session.state == state)
        found[state] = sim.snapshot()
    hero.teleport((30, 0, 0))
    wait(sim, 0.5)
    press_and_wait(sim, hero, "mount")
    hero.mount_request("forced")
    step_until(sim, lambda: hero.session.state == "recovering")
    return sim, hero, found | {"recovering": sim.snapshot()}


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("state", STATES)
def test_every_state_against_every_event(state, event):
    sim, hero, snapshots = state_snapshots()
    sim.restore(snapshots[state])
    revision = hero.session.revision
    expected = EXPECTED[state][list(EVENTS).index(event)]
    entered, status = ([], "rejected") if isinstance(expected, str) else expected
    EVENTS[event](hero)
    sim.step(2)
    sim.validate()

    outcomes = sim.events("mount_outcome")
    own = outcomes[outcomes.ask == event]
    superseded = outcomes[outcomes.status == "superseded"]
    assert own.status.tolist() == ([status] if status else [])
    assert own.reason.tolist() == ([expected if status == "rejected" else "none"] if status else [])
    assert len(superseded) == (state.endswith("pending") and status != "rejected")
    assert sim.events("session_changed").new.tolist() == entered
    assert hero.session.revision == revision + len(entered)
    assert hero.session.state == (now := [state, *entered][-1])
    assert len(sim.world) == 1 + (now in SEATED)
    assert hero.has_tag("State.Mounted") == (hero.mount is not None) == (now in SEATED)

    wait(sim, 1)
    assert hero.session.state in ("on_foot", "mounted")
    assert len(sim.world) == 1 + (hero.session.state == "mounted")


@pytest.mark.parametrize("tick_rate", [10, 15, 30, 60, 144])
def test_mounting_and_dismounting_each_take_under_half_a_second(tick_rate):
    sim = riding_scene(tick_rate=tick_rate)
    hero = spawn_owner(sim)
    hero.press("mount")
    assert step_until(sim, lambda: hero.session.state == "mounted") <= 0.5
    horse = hero.mount
    assert sim.events("mounted").tolist() == [(hero.id, horse.id)]
    assert (horse.kind, horse.rider, hero.mode, hero.session.revision) == ("horse", hero, "none", 3)
    hero.press("dismount")
    assert step_until(sim, lambda: hero.session.state == "on_foot") <= 0.5
    assert sim.events("dismounted").tolist() == [(hero.id, horse.id, "dismount", "left")]
    assert (horse.exists, hero.mode, hero.session.revision) == (False, "walking", 6)


def test_an_exact_repeat_gets_the_stored_outcome_and_changes_nothing():
    sim = riding_scene()
    hero = spawn_owner(sim)
    for _ in range(2):  # the second arrives while the first is pending
        hero.mount_request("summon", id=7, revision=0)
    wait(sim, 0.5)
    assert sim.events("mount_outcome").tolist() == [(hero.id, 7, "summon", "accepted", "none", False)]
    press_and_wait(sim, hero, "dismount")
    before = hero.session
    hero.mount_request("summon", id=7, revision=0)
    wait(sim, 0.5)
    assert sim.events("mount_outcome").tolist() == [(hero.id, 7, "summon", "accepted", "none", True)]
    assert (hero.session, len(sim.world)) == (before, 1)


@pytest.mark.parametrize("other", [{"ask": "dismount"}, {"side": "right"}, {"revision": 3}])
def test_a_known_id_with_other_content_is_a_duplicate(other):
    sim = riding_scene()
    hero = spawn_owner(sim)
    first = {"ask": "summon", "id": 1, "revision": 0}
    hero.mount_request(**first)
    wait(sim, 0.5)
    hero.mount_request(**first | other)
    wait(sim, 0.5)
    assert (*outcome(hero), hero.session.revision) == ("rejected", "request_duplicate", 3)
    hero.mount_request(**first)
    sim.step()
    assert sim.events("mount_outcome").status.tolist() == ["accepted"]


def test_an_old_revision_is_stale_and_ids_may_arrive_out_of_order():
    sim = riding_scene()
    hero = spawn_seated(sim)
    hero.mount_request("dismount", id=9, revision=2)
    wait(sim, 0.5)
    assert (*outcome(hero), hero.session.state) == ("rejected", "request_stale", "mounted")
    hero.mount_request("dismount", id=4, revision=3)
    wait(sim, 0.5)
    assert (*outcome(hero), hero.session.state) == ("accepted", "none", "on_foot")
    assert hero.mount_request("summon") == 10


def test_a_request_too_old_to_be_remembered_is_not_carried_out_again():
    sim = riding_scene()
    hero = spawn_owner(sim)
    first = hero.mount_request("summon")
    for _ in range(REQUEST_HISTORY_LENGTH + 2):
        hero.mount_request("dismiss")
    wait(sim, 0.5)
    assert (hero.session.outcome.request, hero.session.state) == (first, "mounted")
    press_and_wait(sim, hero, "dismount")
    for _ in range(REQUEST_HISTORY_LENGTH):
        hero.mount_request("dismiss")
    hero.mount_request("summon", id=first)
    wait(sim, 0.5)
    assert (*outcome(hero), hero.session.state) == ("rejected", "request_stale", "on_foot")


def test_each_priority_supersedes_the_one_below_and_not_its_equal():
    sim = riding_scene()
    hero = spawn_seated(sim)
    for ask in ("dismount", "interact", "attack", "travel"):
        hero.mount_request(ask)
    sim.step()
    assert sim.events("mount_outcome")[["ask", "status", "reason"]].tolist() == [
        ("dismount", "superseded", "transition_busy"),
        ("attack", "rejected", "transition_busy"),
        ("interact", "superseded", "travel_in_progress"),
        ("travel", "accepted", "none"),
    ]


@pytest.mark.parametrize(("delay", "winner"), [(0, 0), (1, 1), (30, 1)])
def test_of_two_riders_asking_for_one_mount_one_gets_it(delay, winner):
    sim = riding_scene()
    riders = [spawn_owner(sim, at=(0, y, 0)) for y in (1.5, -1.5)]
    horse = sim.spawn("horse", at=(0, 0, 0))
    riders[1].mount_request("mount", target=horse)
    sim.step(delay)
    riders[0].mount_request("mount", target=horse)
    wait(sim, 0.5)
    assert horse.rider == riders[winner]
    assert outcome(riders[1 - winner]) == ("rejected", "control_lease_failed")
    assert mounts_in(sim) == {horse.id}


def test_a_press_takes_an_unowned_mount_of_the_team_before_summoning():
    sim = riding_scene()
    hero = spawn_owner(sim)
    stray = sim.spawn("horse", at=(2, 0, 0), yaw=1.0)
    sim.spawn("horse", at=(0, 1.5, 0), team=1)
    press_and_wait(sim, hero, "mount")
    assert hero.mount == stray
    assert hero.yaw == pytest.approx(0.0, abs=1e-3)  # it has turned to where its rider looks


def test_a_mount_that_is_far_gone_or_behind_a_wall_is_no_target():
    sim = riding_scene(boxes=[((0.5, -5, 0), (0.6, 5, 4))])
    hero = spawn_owner(sim)
    far, walled, gone = (sim.spawn("horse", at=(x, 0, 0)) for x in (-9, 1.5, -1.5))
    for horse in (far, walled, gone):
        hero.mount_request("mount", target=horse)
        sim.step()
        if horse == gone:
            gone.despawn()
        wait(sim, 0.5)
        assert (*outcome(hero), hero.session.state) == ("rejected", "target_invalid", "on_foot")


def test_a_crowd_has_the_same_members():
    sim = riding_scene()
    crowd = sim.spawn_many("soldier", at=[(0, 0, 0), (5, 0, 0), (10, 0, 0)])
    assert crowd.mount_request("summon", revision=[0, 4, 0]).tolist() == [1, 1, 1]
    wait(sim, 0.5)
    assert crowd.session.state.tolist() == ["mounted", "on_foot", "mounted"]
    assert crowd.session.outcome.reason.tolist() == ["none", "request_stale", "none"]
    assert sim.crowd(crowd.mount[[0, 2]]).rider.tolist() == crowd.id[[0, 2]].tolist()
    assert len(crowd[:0].session) == len(crowd[:0].view_anchor) == 0


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda hero: hero.mount_request("sumon"), "Did you mean 'summon'"),
        (lambda hero: hero.mount_request("mount"), "`target`"),
        (lambda hero: hero.mount_request("dismount", side="up"), "Unknown side"),
        (lambda hero: hero.mount_request("dismount", id=0), "`id` has 0"),
        (lambda hero: hero.mount_request("dismount", revision=1.5), "whole numbers"),
        (lambda hero: hero.mount.mount_request("dismount"), "can ride, not for a 'horse'"),
        (lambda hero: hero.select_mount("dummy"), "Unknown kind of mount"),
        (lambda hero: hero.select_mount("horse", skin="blak_horse"), "Did you mean 'black_horse'"),
        (lambda hero: hero.mount.order("wait"), "is a companion"),
        (lambda hero: hero.gait, "is a mount"),
        (lambda hero: hero.mount.go_to((9, 0, 0)), "Call `go_to` on its rider"),
    ],
)
def test_misuse_is_explained_and_changes_nothing(misuse, message):
    sim, hero, snapshots = state_snapshots()
    sim.restore(snapshots["mounted"])
    before = sim.checksum()
    with pytest.raises(UsageError, match=message):
        misuse(hero)
    assert sim.checksum() == before


def test_a_mount_is_given_no_brain():
    horse = riding_scene(features=["mounts", "brains"]).spawn("horse", at=(0, 0, 0))
    with pytest.raises(UsageError, match="Call `set_brain` on its rider"):
        horse.set_brain("wanderer")
    assert horse.brain == ""
