"""What a gap leaves behind is cleared: stale inputs on the server, and entities that have gone on the client."""

import numpy as np
import pytest

from tests.net.rig import BAD, Match
from warband.components.intent import Intent


def outage(match, ticks, each_tick):
    match.link.loss = 1
    for tick in range(ticks):
        each_tick(tick)
        match.run()
    match.link.loss = 0


@pytest.mark.parametrize("every", [1, 7])
def test_inputs_are_on_time_again_soon_after_an_outage_however_often_a_button_is_pressed(every):
    match = Match()
    client = match.join()

    def play(tick):
        client.character.steer(yaw=match.sim.tick / 1000)
        if tick % every == 0:
            client.character.press("jump" if tick % 2 else "sprint")

    outage(match, 100, play)
    for tick in range(60):
        play(tick)
        match.run()
    assert match.sim.tick - match.sim.world.get(client.character.id, Intent).yaw * 1000 < 30


def test_presses_from_an_outage_are_all_made_in_order():
    match = Match()
    client = match.join()
    presses = {5: "jump", 40: "jump", 80: "dash"}
    outage(match, 100, lambda tick: tick in presses and client.character.press(presses[tick]))
    made = []
    for _ in range(60):
        match.run()
        made += [name for name in ("jump", "dash") for _ in match.sim.events(name)]
    assert made == ["jump", "jump", "dash"]


@pytest.mark.parametrize("seed", [1, 2])
def test_whatever_comes_and_goes_on_a_bad_link_the_client_ends_with_what_is_there(seed):
    match = Match({**BAD, "loss": 0.3, "jitter": 0.15, "seed": seed})
    random = np.random.default_rng(seed)
    client = match.join()
    others = []
    for _ in range(200):
        place = (*random.uniform(3, 70, 2), 0)  # some are out of view
        if random.random() < 0.6 or not others:
            others.append(match.sim.spawn("dummy", at=place))
        elif random.random() < 0.5:
            others.pop(random.integers(len(others))).despawn()  # so its slot is used again
        else:
            others[random.integers(len(others))].teleport(place)
        match.run()
    match.run(180)
    crowd = match.sim.crowd()
    assert set(client.sim.crowd().id) == set(crowd.id[np.linalg.norm(crowd.position, axis=1) <= 60])
    match.assert_converged()
    assert not match.server.players[0]._connection._views._removed
