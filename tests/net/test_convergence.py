"""With a long, lossy link that repeats and reorders, everyone comes to agree."""

import numpy as np
import pytest

import warband as wb
from tests.net.rig import BAD, CLEAN, FLOOR, Match
from warband.components.mounts.mount import Mount
from warband.errors import NetworkError
from warband.net import FaultyLink, Server

DASH = "Cue.Mobility.Dash"
CLOSE = [(0, 0, 0), (3, 0, 0), (0, 3, 0)]


def leases(world):
    """The rider of each mount."""
    return sorted(int(rider) for _, mounts in world.query(Mount) for rider in mounts["rider"])


def brawl(match, fighters, seed, ticks=400):
    """Gives the number of dashes that the server saw of each."""
    random = np.random.default_rng(seed)
    dashes = []
    for tick in range(ticks + 200):
        for fighter in fighters:
            if tick == ticks:
                fighter.steer()
            elif tick < ticks and random.random() < 0.08:
                home = np.arctan2(-fighter.position[1], -fighter.position[0])
                fighter.steer(forward=1, right=random.uniform(-1, 1), yaw=home)
                fighter.press(random.choice(["dash", "jump", "strike", "strike", "mount", "dismount"]))
        match.run()
        dashes += list(match.sim.events("dash").who)
    return dashes


@pytest.mark.parametrize(("topology", "seed"), [("dedicated", 1), ("listen", 2)])
def test_a_brawl_converges_and_each_cue_is_heard_once(topology, seed):
    match = Match({**BAD, "seed": seed}, places=CLOSE, content=[{"respawn": {"enabled": True, "delay": 1.0}}])
    one, other = match.join(), match.join()
    host = [match.sim.spawn("soldier", at=CLOSE[2], team=2)] if topology == "listen" else []
    dashes = brawl(match, [one.character, other.character, *host], seed)
    match.assert_converged()
    assert len(dashes) > 2
    assert match.sim.event_counts()["hit"] == len(match.heard[one]["hit"]) == len(match.heard[other]["hit"]) > 0
    for client in (one, other):
        me = client.character.id
        assert [who for who in match.cues(client, DASH) if who != me] == [who for who in dashes if who != me]
        refused = sum(each.ability == "dash" for each in match.heard[client]["ability_refused"])
        assert dashes.count(me) <= match.cues(client, DASH).count(me) <= dashes.count(me) + refused


def test_the_same_seed_gives_the_same_run():
    def run(seed):
        match = Match({**BAD, "seed": seed}, places=CLOSE)
        brawl(match, [match.join().character], 0, ticks=60)
        return match.sim.checksum()

    assert run(5) == run(5) != run(6)


def test_a_server_steps_as_a_standalone_simulation_does():
    served, alone = (wb.Scenario.load("battle", agents=300).start() for _ in range(2))
    Server(served).step(150)
    alone.step(150)
    assert served.checksum() == alone.checksum()
    assert len(served.events("hit")) == len(alone.events("hit")) > 0


def bring_to(match, client, state):
    """Stop on the tick that the server's session reaches a state."""
    real = match.real(client)
    if state != "on_foot":
        client.character.press("mount")
    if state in ("dismount_pending", "dismounting", "recovering"):
        match.until(lambda: client.character.session.state == "mounted")
    if state == "recovering":
        real.mount_request("forced")
    elif state.startswith("dismount"):
        client.character.steer(forward=1)
        match.run(30)
        client.character.press("dismount")
    match.until(lambda: real.session.state == state)


STATES = ["on_foot", "summon_pending", "mounting", "mounted", "dismount_pending", "dismounting", "recovering"]
STALL = [((-1, -1, 0), (-0.7, 1, 4)), ((0.7, -1, 0), (1, 1, 4)), ((-1, -1, 0), (1, -0.7, 4)), ((-1, 0.7, 0), (1, 1, 4))]
SLOW = {"kinds": {"horse": {"mount": dict.fromkeys(["summon_time", "mounting_time", "dismounting_time"], 1.5)}}}


@pytest.mark.parametrize("state", STATES)
def test_joining_late_and_reconnecting_in_every_mount_state_leave_one_mount_and_one_lease(state):
    level = wb.Level.from_boxes([FLOOR, *(STALL if state == "recovering" else ())]).with_(recovery_anchor=(9, 9, 0))
    match = Match(BAD, level=level, content=[SLOW, {"mounts": {"recovery_time": 1.5}}], places=[(0, 0, 0), (0, 9, 0)])
    first = match.join()
    bring_to(match, first, state)
    entity = first.character.id
    match.cut(first)
    again = match.link.connect(ticket=first.ticket)
    assert again.character.id == entity
    if state != "dismount_pending":  # which lasts only until the mount has stopped
        assert again.character.session.state == state
    match.clients.append(again)
    late = match.join()
    match.run(200)

    seated = state in ("summon_pending", "mounting", "mounted")
    assert again.character.session.state == ("mounted" if seated else "on_foot")
    assert leases(match.sim.world) == leases(again.world) == [entity] * seated
    assert list(late.sim.crowd().kind).count("horse") == seated
    assert late.sim.character(entity).has_tag("State.Mounted") == seated
    assert len(match.server.players) == 2
    match.assert_converged()


def test_a_player_who_leaves_or_stays_away_takes_its_mount_along():
    match = Match(linger=2.0)
    leaver = match.join()
    absent = match.join()
    watcher = match.join()
    for client in (leaver, absent):
        client.character.press("mount")
    match.run(90)
    assert len(watcher.sim.crowd()) == 5
    leaver.close()
    match.clients.remove(leaver)
    match.cut(absent)
    match.run(60)
    assert [player.connected for player in match.server.players] == [False, True]
    assert len(watcher.sim.crowd()) == 3
    match.run(90)
    assert len(watcher.sim.crowd()) == len(match.sim.crowd()) == 1
    with pytest.raises(NetworkError, match="No character is waiting"):
        match.join(ticket=absent.ticket)


def test_a_ticket_takes_over_from_a_connection_that_still_seems_alive():
    match = Match()
    old = match.join()
    match.clients.remove(old)
    assert match.join(ticket=old.ticket).character.id == old.character.id
    with pytest.raises(NetworkError, match="Another client has taken up"):
        old.step()


def test_after_a_reload_a_client_comes_back_to_the_new_numbers():
    match = Match()
    old = match.join()
    match.sim.reload([{"kinds": {"soldier": {"movement": {"walk_speed": 1.0}}}}])
    with pytest.raises(NetworkError, match="reloaded its content"):
        match.run(2)
    match.clients.remove(old)
    client = match.join(ticket=old.ticket)
    client.character.steer(forward=1)
    match.run(60)
    assert (client.character.velocity[0], client.statistics.corrections) == (pytest.approx(1.0), 0)


@pytest.mark.parametrize("link", [CLEAN, BAD])
def test_others_are_interpolated(link):
    match = Match(link)
    client = match.join()
    walker = match.sim.spawn("soldier", at=(-10, 5, 0))
    walker.steer(forward=1)
    match.run(90)
    step = walker.velocity[0] / 60
    drawn = np.array([(match.run(), client.poses([walker.id]).positions[0, 0])[1] for _ in range(180)])
    steps = np.diff(drawn) / step
    assert steps.min() >= 0
    assert (abs(steps - 1) < (0.1 if link is CLEAN else 0.35)).mean() >= (1 if link is CLEAN else 0.9)
    assert 8 < (walker.position[0] - drawn[-1]) / step < 18  # ticks behind


def test_a_client_is_sent_only_the_nearest_and_their_events():
    match = Match(view_radius=40.0, max_in_view=50)
    grid = np.array([(x, y, 0) for x in range(-99, 100, 6) for y in range(-99, 100, 6)])
    crowd = match.sim.spawn_many("soldier", at=grid + np.random.default_rng(0).uniform(-1, 1, grid.shape) * (1, 1, 0))
    pickup = match.sim.spawn_pickup("mma3", at=(1, 1, 0))
    client = match.join()
    nearest = crowd.id[np.argsort(np.linalg.norm(crowd.position, axis=1))[:49]]
    assert set(client.sim.crowd().id) == {client.character.id, *nearest}
    assert client.world.is_alive(pickup)
    distances = np.linalg.norm(crowd.position, axis=1)
    crowd.press("jump")
    match.run(3)
    crowd.press("jump")
    match.run(40)
    told = match.cues(client, "Cue.Mobility.DoubleJump")
    assert len(told) == len(set(told))
    assert set(crowd.id[distances < 20]) <= set(told) <= set(crowd.id[distances < 26])

    match.real(client).teleport((150, 150, 0))
    match.run(40)
    assert list(client.sim.crowd().id) == [client.character.id]


def test_players_stand_in_a_battle_whose_entities_come_and_go():
    sim = wb.Scenario.load("battle", agents=2000).start()
    server = Server(sim)
    link = FaultyLink(server, **BAD)
    clients = [link.connect(), link.connect()]
    for tick in range(150):
        for client in clients:
            client.character.steer(forward=1, yaw=tick / 30)
            client.character.press("strike" if tick % 50 == 0 else "mount" if tick % 50 == 40 else "sprint")
            client.step()
        server.step()
    for client in clients:
        seen = client.sim.crowd()
        others = seen[sim.world.is_alive(seen.id)]
        assert 192 <= len(seen) <= 194
        assert np.median(np.linalg.norm(others.position - sim.crowd(others.id).position, axis=1)) < 1
        assert np.linalg.norm(client.character.position - sim.character(client.character.id).position) < 4
        assert client.statistics.bytes_in_per_second < 100_000
    sim.validate()
