"""Each option of `Sharing`, and lag compensation, from features that use only public names."""

import math
from dataclasses import replace
from enum import StrEnum

import pytest

import warband as wb
from tests.net.rig import BAD, CLEAN, Match
from warband.components.body import Transform
from warband.components.neighbours import Neighbours
from warband.components.network import Authority, LagCompensation
from warband.ecs import Entity, Lookup, Mut, Point, Writer, component, event, f32, f64, i32, resource, system
from warband.errors import NetworkError, UsageError


@component
class Lamp:
    colour: i32 = 0
    oil: i32 = 0


@component
class Secret:
    code: i32 = 0


@component
class Cache:
    ticks_predicted: i32 = 0


@component
class Ledger:
    on_server: i32 = 0


@component
class Keeper:
    drone: Entity = 0


@component
class Drone:
    age: i32 = 0


@component
class Flag:
    position: Point
    colour: i32 = 0


@resource
class Weather:
    wind: f32 = 0.0


@event
class Paint:
    who: Entity
    colour: i32


@event
class Painted:
    who: Entity
    colour: i32


@event
class Billed:
    who: Entity


@event
class Tag:
    who: Entity
    at: Point


@event
class Tagged:
    who: Entity
    other: Entity


@system
def paint(request: Paint, lamps: Lookup[Mut[Lamp]], painted: Writer[Painted]) -> None:
    lamps[request.who].colour = request.colour
    lamps[request.who].oil += 1
    painted.send(Painted(request.who, request.colour))


@system
def bill(painted: Painted, ledgers: Lookup[Mut[Ledger]], bills: Writer[Billed]) -> None:
    ledgers[painted.who].on_server += 1
    bills.send(Billed(painted.who))


@system
def fill_cache(cache: Mut[Cache], authority: Authority) -> None:
    cache.ticks_predicted += int(authority.predicting)


@system
def fly(drone: Mut[Drone]) -> None:
    drone.age += 1


@system
def tag(request: Tag, neighbours: Neighbours, lag: LagCompensation, tagged: Writer[Tagged]) -> None:
    for other in neighbours.grid.near(request.at, 0.05 + lag.margin(request.who)):
        if (lag.position_of(other.entity, other.position, request.who) - request.at).length() < 0.05:
            tagged.send(Tagged(request.who, other.entity))


def check_paint(context, request):
    if not 0 <= request["colour"] < 8:
        raise UsageError("There is no such colour.")


SHARING = wb.Sharing(
    server_only=[bill],
    hidden=[Secret],
    unjudged=[Cache],
    shown={Lamp: ["colour"], Flag: ()},
    belongings={Keeper: "drone"},
    resources=[Weather],
    predicted=[Painted],
    private=[Billed],
    requests={Paint: check_paint, Tag: lambda context, request: None},
)
LAMPS = wb.Feature(
    "lamps",
    systems={"effects": [paint, bill, fill_cache, fly], "hit_trace": [tag]},
    components=lambda *_: [Lamp(), Secret(7), Cache(), Ledger(), Keeper()],
    resources=lambda _: [Weather()],
    events={"painted": Painted, "billed": Billed, "tagged": Tagged},
    sharing=SHARING,
)


@pytest.fixture(scope="module")
def match():
    match = Match(features=[LAMPS], places=[(0, 0, 0), (0, 9, 0)])
    match.join()
    match.join()
    return match


def heard(match, ticks, *names):
    """For each client and each name, the ticks on which such an event came."""
    found = [{name: [] for name in names} for _ in match.clients]
    for tick in range(ticks):
        match.run()
        for client, by_name in zip(match.clients, found, strict=True):
            for name in names:
                by_name[name] += [tick] * len(client.events(name))
    return found


def test_requests_predicted_private_server_only_and_shown(match):
    one, other = match.clients
    me = one.character.id
    one.world.send(Paint(me, 3))
    first = heard(match, 1, "painted")[0]
    assert first == {"painted": [0]}
    assert (one.world.get(me, Lamp), one.world.get(me, Ledger)) == (Lamp(3, 1), Ledger(0))
    mine, theirs = heard(match, 40, "painted", "billed")
    assert [len(each) for each in (*mine.values(), *theirs.values())] == [0, 1, 1, 0]
    assert (one.world.get(me, Lamp), one.world.get(me, Ledger)) == (Lamp(3, 1), Ledger(1))
    assert other.world.get(me, Lamp) == Lamp(3, 0)
    assert not other.world.has(me, Ledger)


def test_a_request_that_fails_its_check_raises_and_is_not_predicted(match):
    one = match.clients[0]
    before = one.world.read(one.character.id, Lamp).tolist()
    one.world.send(Paint(one.character.id, 8))
    with pytest.raises(UsageError, match="no such colour"):
        one.step()
    for _ in range(20):
        match.run()
        assert one.world.read(one.character.id, Lamp).tolist() == before


def test_a_request_outlasts_a_rollback(match):
    one = match.clients[0]
    me = one.character.id
    oil = one.world.get(me, Lamp).oil
    one.world.send(Paint(me, 5))
    for tick in range(30):
        match.sim.world.get(me, Ledger).on_server = tick
        match.run()
        assert one.world.get(me, Lamp) == Lamp(5, oil + 1)
    match.run(20)


def test_hidden_and_unjudged(match):
    one = match.clients[0]
    rollbacks = one.statistics.rollbacks
    match.run(30)
    assert not one.world.has(one.character.id, Secret)
    assert one.world.get(one.character.id, Cache).ticks_predicted >= 30
    assert one.statistics.rollbacks == rollbacks


def test_belongings_resources_and_a_shown_entity_with_no_transform(match):
    one, other = match.clients
    world = match.sim.world
    drone = world.get(one.character.id, Keeper).drone = world.spawn(Drone())
    flag = world.spawn(Flag(Point(4, 4, 0), 2))
    world.resource(Weather).wind = 3
    match.run(30)
    assert one.world.get(drone, Drone).age == world.get(drone, Drone).age + one.sim.tick - match.sim.tick
    assert not other.world.is_alive(drone)
    assert other.world.resource(Weather).wind == 3
    assert other.world.get(flag, Flag) == Flag(Point(4, 4, 0), 2)
    world.despawn([drone, flag])
    match.run(30)
    assert not one.world.is_alive([drone, flag]).any()


@pytest.mark.parametrize(("max_rewind", "hits"), [(0.4, 1), (0, 0)])
def test_a_hit_test_of_the_users_own_is_judged_by_what_the_player_saw(max_rewind, hits):
    match = Match(CLEAN, features=[LAMPS], max_rewind=max_rewind)
    client = match.join()
    runner = match.sim.spawn("soldier", at=(5, -5, 0), yaw=math.pi / 2)
    runner.steer(forward=1)
    match.run(50)
    seen = client.world.get(runner.id, Transform).position
    assert runner.position[1] - seen.y > 0.5
    client.world.send(Tag(client.character.id, Point(seen.x, seen.y + runner.velocity[1] / 60, seen.z)))
    assert len(heard(match, 40, "tagged")[0]["tagged"]) == hits


def purse(coins_type):
    @component
    class Purse:
        coins: coins_type = 0

    return Purse


def mood(*names):
    feeling = StrEnum("Feeling", names)

    @component
    class Mood:
        now: feeling = feeling[names[0]]

    return Mood


@pytest.mark.parametrize(
    ("servers", "clients"), [(purse(f32), purse(f64)), (purse(f32), purse(i32)), (mood("a", "b"), mood("b", "a"))]
)
def test_an_unshown_component_with_another_layout_is_refused(servers, clients):
    feature = wb.Feature("own", components=lambda *_: [servers()])
    match = Match(BAD, features=[feature])
    for _ in range(2):  # before the server has ever had one, and after
        with pytest.raises(NetworkError, match=f"{servers.__name__} has other fields"):
            match.join(features=[replace(feature, components=lambda *_: [clients()])])
        match.run(2)
        assert (match.server.players, len(match.sim.crowd())) == ((), 0)
    client = match.join()
    assert client.world.has(client.character.id, servers)
