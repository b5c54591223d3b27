"""What a client predicts, what it leaves to the server, and how it is put right."""

import esper
import numpy as np
import pytest

import warband as wb
from examples.climb import CLIMBING
from tests.net.rig import BAD, CLEAN, FEATURES, FLOOR, Match, distance
from warband.adapters.esper import SimulationProcessor
from warband.components.body import Transform
from warband.components.effects import ApplyEffect, Effect, Inputs
from warband.ecs import Entity, Mut, Time, Writer, component, event, f32, resource, system
from warband.errors import NetworkError, UsageError
from warband.spatial import Platform

DASH = "Cue.Mobility.Dash"


def play_everything(hero, tick):
    hero.steer(forward=1, right=np.sin(tick / 40), yaw=tick / 70)
    for action, at in {"dash": 20, "jump": 60, "strike": 150}.items():
        if tick % 220 == at or (action == "jump" and tick % 220 == 75):
            hero.press(action)


@pytest.mark.parametrize(("round_trip", "tick_rate"), [(0.0, 60), (0.15, 60), (0.6, 30)])
def test_a_lone_player_on_a_clean_link_is_never_corrected_and_moves_as_it_would_standalone(round_trip, tick_rate):
    boxes = [((3, 2, 0), (5, 9, 0.3)), ((-6, 4, 0), (-5, 14, 3))]
    match = Match({"round_trip": round_trip}, boxes=boxes, tick_rate=tick_rate)
    client = match.join()
    alone = wb.Simulation(match.sim.level, features=match.sim.features, tick_rate=tick_rate)
    hero = alone.spawn("soldier", at=(0, 0, 0))
    alone.step(30)
    for tick in range(220):
        play_everything(client.character, tick)
        play_everything(hero, tick)
        match.run()
        alone.step()
        assert distance(client.character, hero) < 1e-4, tick
    assert alone.event_counts()["jump"] == 2
    assert client.statistics.corrections == 0
    assert client.statistics.round_trip == pytest.approx(round_trip, abs=2.5 / tick_rate)


def test_a_dash_is_seen_at_once_and_covers_seven_metres_on_both_sides():
    match = Match()
    client = match.join()
    client.character.press("dash")
    match.run()
    assert client.character.position[0] > 0.5
    assert match.cues(client, DASH) == [client.character.id]
    assert match.real(client).position[0] == 0
    match.run(11)
    assert client.character.position[0] == pytest.approx(7, abs=1e-3)
    match.until(lambda: not match.real(client).has_tag("State.Dashing") and match.real(client).position[0] > 0)
    assert match.real(client).position[0] == pytest.approx(7, abs=1e-3)


def test_an_error_under_two_centimetres_is_let_be_and_a_larger_one_is_corrected_and_smoothed():
    match = Match()
    client = match.join()
    real = match.sim.world.get(client.character.id, Transform)
    rollbacks = client.statistics.rollbacks
    real.position = real.position + wb.ecs.Vec3(0.015, 0, 0)
    match.run(40)
    assert (client.character.position[0], client.statistics.rollbacks) == (0, rollbacks)

    real.position = real.position + wb.ecs.Vec3(0.485, 0, 0)
    drawn = [(match.run(), client.poses([client.character.id]).positions[0, 0])[1] for _ in range(40)]
    statistics = client.statistics
    assert (statistics.corrections, statistics.largest_correction) == (1, pytest.approx(0.5))
    assert client.character.position[0] == pytest.approx(0.5)
    assert drawn[-1] == pytest.approx(0.5, abs=0.01)
    assert 0 < np.diff(drawn).max() < 0.2
    assert "1 corrections (mean 50 cm" in str(statistics)


def test_a_correction_in_the_middle_of_a_dash_keeps_the_rest_of_it():
    match = Match()
    client = match.join()
    client.character.press("dash")
    match.until(lambda: match.real(client).position[0] > 0)
    real = match.sim.world.get(client.character.id, Transform)
    real.position = real.position + wb.ecs.Vec3(0, 1, 0)
    match.run(60)
    assert client.statistics.corrections == 1
    assert client.character.position[1] == pytest.approx(1)
    assert match.cues(client, DASH) == [client.character.id]
    match.assert_converged()


def test_an_ability_that_the_server_refuses_is_undone_with_its_charge():
    match = Match(content=[{"effects": {"daze": {"duration": 0.5, "grants": ["State.Stunned"]}}}])
    client = match.join()
    hero = client.character
    charges = client.character.attribute("dash_charges")
    match.real(client).apply_effect("daze")
    hero.press("dash")
    match.run(3)
    assert hero.position[0] > 1
    assert hero.attribute("dash_charges") == charges - 1
    match.run(22)
    assert (hero.position[0], hero.attribute("dash_charges"), hero.has_tag("State.Dashing")) == (0, charges, False)
    assert [each.ability for each in match.heard[client]["ability_refused"]] == ["dash"]
    assert match.sim.event_counts()["dash"] == 0


def test_a_client_neither_hurts_nor_kills_and_gets_back_what_it_despawns():
    match = Match()
    client = match.join()
    hero, entity = client.character, client.character.id
    client.world.send(ApplyEffect(entity, Effect.DAMAGE, inputs=Inputs(1000)))
    match.run()
    assert (hero.alive, hero.attribute("health")) == (True, 100)
    client.world.despawn(entity)
    match.run()
    assert (hero.id, hero.alive, hero.attribute("dash_charges") > 0) == (entity, True, True)
    match.run(30)
    assert not match.heard[client]["kill"]

    match.real(client).apply_effect("damage", amount=1000)
    match.until(lambda: not hero.alive)
    match.real(client).respawn(at=(9, 9, 0))
    match.run(40)
    assert (hero.id, hero.alive, len(match.heard[client]["kill"])) == (entity, True, 1)
    match.assert_converged()


def test_a_death_that_is_rolled_back_leaves_the_same_id_and_the_hosts_one_sprite(flat_level):
    class Sprite:
        pass

    esper.switch_world("rolled back")
    try:
        sim = wb.Simulation(flat_level, features=FEATURES)
        sprite = Sprite()
        esper.add_processor(SimulationProcessor(sim))
        hero = sim.spawn("soldier", at=(0, 0, 0))
        entity = esper.create_entity(hero, sprite)
        esper.process(1 / 60)
        snapshot = sim.snapshot()
        checksum = sim.checksum()
        hero.apply_effect("damage", amount=1000)
        esper.process(5 / 60)
        assert not hero.alive
        sim.restore(snapshot)
        assert sim.checksum() == checksum
        esper.process(5 / 60)
        assert (hero.alive, hero.attribute("health")) == (True, 100)
        assert esper.get_component(Sprite) == [(entity, sprite)]
    finally:
        esper.switch_world("default")
        esper.delete_world("rolled back")


def test_the_host_hears_once_of_a_hit_and_a_cue_whose_ticks_are_replayed_five_times():
    match = Match({"round_trip": 0.4})
    client = match.join()
    dummy = match.sim.spawn("dummy", at=(4, 0, 0), team=1)
    match.run(40)
    client.character.press("strike")
    before = client.statistics.rollbacks
    for _ in range(90):
        match.real(client).apply_effect("damage", amount=0.5)  # so that no state that it sends was predicted
        match.run()
    assert client.statistics.rollbacks - before > 25
    assert client.statistics.replayed_ticks > 5 * 90
    assert [(hit.victim, hit.amount) for hit in match.heard[client]["hit"]] == [(dummy.id, 34)]
    assert len(match.heard[client]["strike"]) == len(match.cues(client, "Cue.Melee.Stance")) == 1


def test_a_late_input_while_a_button_is_held_activates_once():
    match = Match()
    client = match.join()
    client.character.hold("dash")
    match.run(2)
    match.link.loss = 1.0
    match.run(10)
    match.link.loss, match.link.repeats = 0.0, 1.0
    match.run(120)
    assert match.sim.event_counts()["dash"] == 1
    assert match.cues(client, DASH) == [client.character.id]
    match.assert_converged()


def test_a_custom_mode_is_predicted():
    match = Match(boxes=[((2, -20, 0), (40, 20, 5))], features=[CLIMBING])
    client = match.join()
    client.character.steer(forward=1)
    client.character.hold("interact")
    match.until(lambda: client.character.mode == "custom")
    assert match.real(client).mode == "walking"
    match.run(300)
    assert match.real(client).position[2] == pytest.approx(5, abs=0.05)
    assert client.statistics.corrections == 0
    with pytest.raises(NetworkError, match="needs the feature 'climbing'"):
        match.join(features=[])


def test_a_moving_platform_is_predicted():
    platform = Platform((-3, -3, 0.5), (3, 3, 1), path=[(0, 0, 0), (20, 0, 0)], speed=2.0)
    match = Match(level=wb.Level.from_boxes([FLOOR]).with_(platforms=[platform]), places=[(0, 0, 1)])
    client = match.join()
    corrections = client.statistics.corrections
    match.run(120)
    assert match.real(client).position[0] > 4
    assert client.character.position[0] > match.real(client).position[0]
    assert client.statistics.corrections == corrections


def test_riding_is_predicted_and_only_the_server_seats_and_unseats():
    match = Match()
    client = match.join()
    hero = client.character
    hero.press("mount")
    match.run(6)
    assert hero.session.state == "on_foot"
    match.until(lambda: hero.session.state == "mounted")
    assert hero.mount.id == match.real(client).mount.id
    hero.steer(forward=1)
    match.run(5)
    assert hero.position[0] > match.real(client).position[0]
    for tick in range(200):
        hero.steer(forward=1, yaw=tick / 60)
        hero.hold("sprint") if tick == 50 else tick == 100 and hero.press("jump")
        match.run()
    assert client.statistics.corrections == 0
    hero.steer()
    first = hero.mount_request("dismount")
    second = (match.run(4), hero.mount_request("dismiss"))[1]
    match.run(150)
    assert (first, second, hero.session.state, hero.mount) == (1, 2, "on_foot", None)
    assert {each.request for each in match.heard[client]["mount_outcome"]} == {-1, 1, 2}
    match.assert_converged()

    with pytest.raises(UsageError, match="A client cannot give `mount_request` the `ask` 'travel'"):
        hero.mount_request("travel")


def test_a_client_that_runs_ahead_stands_still_and_gains_nothing():
    match = Match()
    client = match.join()
    client.character.steer(forward=1)
    began = match.sim.tick
    for _ in range(200):
        for _ in range(3):
            client.step()
        match.server.step()
    speed = np.linalg.norm(match.real(client).velocity)
    assert 0 < match.real(client).position[0] < speed * (match.sim.tick - began) / 60
    client.character.steer()
    match.run(400)
    match.assert_converged()
    assert client.sim.tick - match.sim.tick < 20  # the server has used up the queued inputs


def test_a_silent_client_comes_to_a_stop_and_is_in_time_dropped():
    match = Match(linger=1.0, tick_rate=10)
    client = match.join()
    client.character.steer(forward=1)
    match.run(30)
    real = match.real(client)
    match.server.step(15)
    assert not real.velocity.any()
    match.server.step(60 * 10)
    assert (match.server.players, real.exists) == ((), False)
    with pytest.raises(NetworkError, match="silent for 60 s"):
        client.step()


@pytest.mark.parametrize("drift", [0.985, 1.015])
def test_advance_stays_in_step_with_a_server_whose_clock_differs(drift):
    match = Match()
    client = match.join()
    for tick in range(500):
        client.character.steer(forward=1, yaw=tick / 50)
        client.advance(drift / 60)
        match.server.step()
    assert client.statistics.corrections == 0
    assert client.sim.tick - match.sim.tick < 14


@component
class Fuel:
    litres: f32 = 10.0
    secret: f32 = 0.0


@component
class Plan:
    target: Entity = 0


@resource
class Weather:
    thirst: f32 = 1.0
    gauge: f32 = 0.0


@event
class RanDry:
    who: Entity


@system
def burn(me: Entity, fuel: Mut[Fuel], weather: Weather, time: Time, dry: Writer[RanDry]) -> None:
    if 0 < fuel.litres <= weather.thirst * time.dt:
        dry.send(RanDry(me))
    fuel.litres = max(fuel.litres - weather.thirst * time.dt, 0)


@system(changed=Fuel)
def watch_the_gauge(fuel: Fuel, weather: Mut[Weather]) -> None:
    weather.gauge = fuel.litres


@pytest.mark.parametrize("link", [CLEAN, BAD])
def test_a_feature_of_the_users_own_needs_no_network_code(link):
    systems = {"effects": [burn, watch_the_gauge]}
    plain = wb.Feature("fuel", systems=systems, components=lambda *_: [Fuel(2.0)], events={"dry": RanDry})
    match = Match(link, features=[plain])
    client = match.join()
    assert (
        0 < client.world.get(client.character.id, Fuel).litres < match.sim.world.get(client.character.id, Fuel).litres
    )
    assert client.world.resource(Weather).gauge == client.world.get(client.character.id, Fuel).litres
    told = [who for _ in range(150) for who in (match.run(), client.events("dry").who)[1]]
    assert told == [client.character.id]


def test_sharing_shows_and_hides():
    sharing = wb.Sharing(shown={Fuel: ["litres"]}, hidden=[Plan], resources=[Weather])
    parts = [Fuel(5.0, secret=7.0), Plan(3)]
    match = Match(
        features=[wb.Feature("fuel", systems={"effects": [burn]}, components=lambda *_: parts, sharing=sharing)]
    )
    match.sim.world.set_resource(Weather(0.0))
    one, other = match.join(), match.join()
    assert one.world.get(one.character.id, Fuel) == Fuel(5.0, 7.0)
    assert one.world.get(other.character.id, Fuel) == Fuel(5.0, 0.0)
    assert not one.world.has(one.character.id, Plan)
    with pytest.raises(NetworkError, match="are not the server's"):
        match.join(features=[wb.Feature("fuel")])
