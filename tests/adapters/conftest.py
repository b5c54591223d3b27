import esper
import pytest

import warband as wb


@pytest.fixture(autouse=True)
def fresh_esper_world(request):
    esper.switch_world(request.node.nodeid)
    yield
    esper.switch_world("default")
    for name in esper.list_worlds():
        if name != "default":
            esper.delete_world(name)


@pytest.fixture
def sim(flat_level):
    return wb.Simulation(flat_level, features=["mobility", "melee"])
