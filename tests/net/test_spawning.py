import numpy as np
import pytest

import warband as wb
from warband.errors import UsageError
from warband.net import Spawner


@pytest.fixture
def sim(flat_level):
    return wb.Simulation(flat_level, features=[])


def test_players_take_the_teams_in_turn_and_pass_over_a_place_that_is_taken(sim):
    sim.spawn("dummy", at=(0, 0, 0))
    spawn = Spawner(sim, teams=[3, 5], at=np.array([(0, 0, 0), (10, 0, 0), (20, 0, 0)]))
    assert [(each.team, each.position[0]) for each in map(spawn, range(2))] == [(3, 10), (5, 20)]


@pytest.mark.parametrize("options", [{"teams": []}, {"teams": 1}, {"teams": ["red"]}, {"at": (1, 2, 3)}], ids=str)
def test_bad_teams_and_places_are_refused_before_anyone_joins(sim, options):
    with pytest.raises(UsageError, match=f"`{next(iter(options))}`"):
        Spawner(sim, **options)
