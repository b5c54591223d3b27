"""On a client, each member reaches the server, gives the server's value, or raises. None is undone in silence."""

import numpy as np
import pytest

import warband as wb
from tests.net.rig import Match
from warband.components.skills import Learn
from warband.errors import EntityError, UsageError
from warband.net.access import rules

# Each public member is in one of these tables, with arguments for it.
CHOICES = {
    "steer": (),
    "press": ("jump",),
    "hold": ("jump",),
    "release": ("jump",),
    "stop": (),
    "go_to": ((1, 1),),
    "chase": (1,),
    "mount_request": ("dismiss",),
    "select_mount": (None,),
    "set_sprint": ("hold",),
    "order": ("wait",),
    "learn": ("x",),
    "craft": ("x",),
    "use": ("x",),
    "drop": ("x",),
    "tilt": (0,),
    "load": (None,),
}
COMMANDS = {
    *("despawn", "set_mode", "set_gravity", "launch", "teleport", "start_motion", "stop_motion", "trace", "set_brain"),
    *("apply_effect", "remove_effect", "activate", "equip", "unequip", "respawn", "give", "grant_xp", "grant_tag"),
    *("grant_mount", "revoke_mount", "load_mounts", "set_attribute"),
}
READS = {
    **dict.fromkeys(("id", "exists", "kind", "team", "position", "yaw", "alive", "velocity", "mode", "custom_mode")),
    **dict.fromkeys(("height", "floor", "goal_status", "path", "brain", "brain_state", "brain_target")),
    **dict.fromkeys(("strike_target", "session", "mount", "companion", "view_anchor", "rider", "gait", "gait_phase")),
    **dict.fromkeys(("skin", "identity", "temper", "experience", "level", "skill_points", "skills", "inventory")),
    "attribute": ("health",),
    "cooldown": ("dash",),
    "has_tag": ("State.Mounted",),
    "has_tags": (),
    "wears": ("vest",),
    "owns_mount": ("griffin",),
    "diagnose_mount": (),
    "learnable": (),
    "count": ("electric_round",),
    "durability": ("vest",),
    "sense_of": (1,),
    "sensed": (),
    "sensed_hazards": (),
}
SEEN_OF_OTHERS = {"session", "mount", "companion", "rider", "gait", "gait_phase", "skin", "identity", "wears"}
SIMULATION_COMMANDS = {
    *("spawn", "spawn_many", "spawn_pickup", "spawn_loot", "spawn_prop", "spawn_station", "add_obstacle", "step"),
    *("reload", "snapshot", "restore", "save", "record", "check_rewind", "validate"),
}


def public(cls):
    return {name for name in dir(cls) if not name.startswith("_")}


@pytest.fixture(scope="module")
def match():
    """Two heroes, each on its own companion, and a foe."""
    match = Match(features=None, kind="hero", places=[(0, 0, 0), (0, 9, 0)])
    match.sim.add_obstacle((20, 20, 0), (21, 21, 2), name="gate", health=5)
    for client in (match.join(), match.join()):
        match.real(client).grant_mount("destrier")
        client.character.select_mount("destrier")
        client.character.press("mount")
    match.sim.spawn("dummy", at=(3, 0, 0), team=5)
    match.run(240)
    return match


def test_every_member_has_a_place():
    assert public(wb.Character) == public(wb.Crowd) - {"existing"} == {*CHOICES, *COMMANDS, *READS, "save_mounts"}
    assert set(CHOICES) == {*rules.CONTROLS, *rules.CALLS}
    untold = {"events", "event_counts", "checksum", "group"}
    assert public(wb.Simulation) == {*rules.SIMULATION_MEMBERS, *SIMULATION_COMMANDS, *untold}
    assert public(wb.ObstacleHandle) == {*rules.OBSTACLE_READS, "move_to", "damage", "remove"}


def test_what_a_client_may_not_do_raises_and_changes_nothing(match):
    client, other = match.clients
    sim = client.sim
    own = client.character
    before = client.world.checksum()
    attempts = [(handle, name, ()) for handle in (own, own.mount, sim.crowd(), sim.crowd()[:1]) for name in COMMANDS]
    others = sim.character(other.character.id), sim.character(other.character.id).mount, sim.crowd()
    attempts += [(handle, name, arguments) for handle in others for name, arguments in CHOICES.items()]
    attempts += [(own.mount, name, arguments) for name, arguments in CHOICES.items() if name != "order"]
    attempts += [(sim, name, ()) for name in SIMULATION_COMMANDS]
    gates = sim.obstacle("gate"), sim.obstacles()[0]
    attempts += [(gate, name, ()) for gate in gates for name in ("move_to", "damage", "remove")]
    for handle, name, arguments in attempts:
        with pytest.raises(UsageError, match=f"A client may not use `{name}`"):
            getattr(handle, name)(*arguments)
    for name in ("solid", "health"):
        with pytest.raises(UsageError, match=f"A client may not use `{name} = "):
            setattr(gates[0], name, False)
    for name in ("events", "event_counts", "checksum"):
        with pytest.raises(UsageError, match=f"A client is not told `{name}`"):
            getattr(sim, name)()
    assert client.world.checksum() == before


def test_a_request_for_another_raises(match):
    client, other = match.clients
    client.world.send(Learn(other.character.id, 0))
    with pytest.raises(UsageError, match="A client may not send Learn for entity"):
        client.step()


def read(handle, name, arguments):
    try:
        value = getattr(handle, name)
        value = value if arguments is None else value(*arguments)
    except UsageError as error:
        return str(error)
    if isinstance(value, np.void):
        return [np.asarray(each).tolist() for each in value.item()]
    if name == "diagnose_mount":
        return value.state, value.mount, value.gait
    return value.id if isinstance(value, wb.Character) else np.asarray(value).tolist()


def test_a_read_gives_the_servers_value_or_says_that_the_client_is_not_told(match):
    client = match.clients[0]
    own = {client.character.id, client.character.mount.id}
    assert len(client.sim.crowd()) == 5
    with pytest.raises(UsageError, match="A client may not use `set_attribute`"):
        (client.sim.crowd()[:2] + client.character).existing().set_attribute("health", 1)
    for seen in client.sim.crowd():
        for name, arguments in READS.items():
            arguments = (client.character.id,) if name == "sense_of" else arguments
            value = read(seen, name, arguments)
            expected = read(match.sim.character(seen.id), name, arguments)
            if isinstance(value, str) and value.startswith(f"A client is not told `{name}`"):
                assert name.startswith(("brain", "path")) or (seen.id not in own and name not in SEEN_OF_OTHERS)
            elif name in ("position", "yaw", "temper") and not isinstance(value, str):
                assert value == pytest.approx(expected, abs=0.02)
            else:
                assert value == expected, (seen, name)
    other = client.sim.character(match.clients[1].character.id)
    for attempt in (lambda: other.attribute("health", base=True), lambda: wb.explain(other)):
        with pytest.raises(UsageError, match="A client is not told"):
            attempt()
    for name in ("mount", "rider", "companion", "session"):
        assert getattr(client.sim.crowd(), name).tolist() == getattr(match.sim.crowd(), name).tolist()


def test_a_client_finds_the_servers_path_round_an_obstacle(match):
    ends = (18, 20.5, 0), (23, 20.5, 0)
    corners = match.clients[0].sim.path(*ends)
    assert len(corners) > 2
    assert corners.tolist() == match.sim.path(*ends).tolist()


def test_a_client_saves_its_own_mounts(match, tmp_path):
    match.clients[0].character.save_mounts(tmp_path / "mounts.json")
    assert "destrier" in (tmp_path / "mounts.json").read_text()


def test_others_see_a_gait_a_skin_and_a_change_of_gear():
    match = Match(features=None, places=[(0, 0, 0), (0, 9, 0)], view_radius=20)
    rider, watcher = match.join(), match.join()
    seen = watcher.sim.character(rider.character.id)
    match.real(rider).give("vest")
    match.run(20)
    assert (seen.wears("vest"), seen.mount, seen.session.state) == (False, None, "on_foot")
    rider.character.use("vest")
    rider.character.select_mount("horse", "black_horse")
    rider.character.press("mount")
    match.until(lambda: seen.session.state == "mounted")
    assert (seen.wears("vest"), seen.mount.skin, seen.mount.rider) == (True, "black_horse", seen)
    rider.character.steer(forward=1)
    match.until(lambda: seen.mount.gait == "run")
    assert seen.position - seen.mount.position == pytest.approx([0, 0, 0.94], abs=0.01)
    match.until(lambda: not seen.exists)
    with pytest.raises(EntityError, match="out of its view"):
        _ = seen.position
