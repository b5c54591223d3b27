"""Clients have the server's obstacles, and predict against them."""

import numpy as np

from tests.features.obstacles.shapes import octahedron
from tests.features.obstacles.test_changes import RandomChanges
from tests.net.rig import BAD, CLEAN, Match


def described(sim):
    return [
        (each.id, each.name, each.solid, each.health, each.team, each.triangles.tolist()) for each in sim.obstacles()
    ]


def test_a_client_joins_with_the_obstacles_and_needs_no_correction_at_them():
    match = Match(CLEAN)
    match.sim.add_obstacle((4, -9, 0), (5, 9, 3), name="gate", health=100, team=1, yaw=0.1)
    match.sim.add_obstacle(triangles=octahedron((2, 1, 0), 1), name="rock")
    match.clients.append(client := match.link.connect())
    assert described(client.sim) == described(match.sim)
    match.run(30)
    client.character.steer(1)
    match.run(90)
    client.character.steer(0)
    match.run(30)
    assert 3 < client.character.position[0] < 4.5
    assert client.statistics.corrections == 0
    client.character.press("strike")
    match.run(60)
    assert client.sim.obstacle("gate").health == match.sim.obstacle("gate").health == 66
    match.sim.obstacle("gate").solid = False
    match.run(30)
    client.character.steer(1)
    match.run(60)
    assert client.character.position[0] > 6
    assert client.statistics.corrections == 0


def test_clients_follow_any_changes_on_a_bad_link():
    match = Match(BAD, places=[(0, 0, 0), (3, 3, 0)])
    changes = RandomChanges(match.sim, 0)
    first = match.join()
    first.character.steer(0.3)
    for turn in range(60):
        changes.change()
        if turn % 5 == 0:  # so that the slots of obstacles, swings and bodies pass from one to another
            first.character.press("strike")
            passer = match.sim.spawn("dummy", at=(15, 15, 0))
        elif turn % 5 == 2:
            passer.despawn()
        if turn == 30:
            match.join()
        match.run(4)
    first.character.steer(0)
    match.run(150)
    match.assert_converged()
    origins = np.random.default_rng(0).uniform((-12, -12, 5), (12, 12, 5), (300, 3))
    for client in match.clients:
        assert described(client.sim) == described(match.sim)
        assert (client.sim.raycast(origins, (0, 0, -1)) == match.sim.raycast(origins, (0, 0, -1))).all()


def test_a_client_cannot_keep_a_change_of_its_own():
    match = Match(CLEAN)
    gate = match.sim.add_obstacle((4, -9, 0), (5, 9, 3), health=5)
    client = match.join()
    client.world.despawn(gate.id)
    match.run(10)
    assert described(client.sim) == described(match.sim)
    gate.damage(5)
    destroyed = []
    for _ in range(30):
        match.run()
        destroyed += client.events("obstacle_destroyed").obstacle.tolist()
    assert (destroyed, client.sim.obstacles()) == ([gate.id], [])


def test_many_obstacles_arrive_without_stopping_the_game():
    match = Match(BAD)
    client = match.join()
    random = np.random.default_rng(0)
    for low in random.uniform((10, -100, 0), (100, 100, 0), (600, 3)):
        match.sim.add_obstacle(low, low + random.uniform(0.5, 2, 3))
    match.until(lambda: len(client.sim.obstacles()) == 600, ticks=900)
    assert described(client.sim) == described(match.sim)
