"""No number from a client makes the server's state NaN or infinite."""

import numpy as np
import pytest

import warband as wb
from tests.net.rig import FEATURES, Match
from warband.ecs import Entity, Vec3, dtype_of, event, f32
from warband.net.protocol.inputs import Input, encode_inputs
from warband.net.protocol.wire import MessageKind

NOT_FINITE = [np.nan, np.inf, -np.inf]


@event
class Aim:
    who: Entity
    at: Vec3
    power: f32


AIMING = wb.Feature("aiming", events={"aim": Aim}, sharing=wb.Sharing(requests={Aim: lambda context, record: None}))


def sent_and_refused(match, message):
    client = match.link.connect(features=[AIMING])
    client._link.send(message(client), reliable=True)
    match.server.step(8)
    assert match.server.players == ()
    return client._link.closed


def test_an_input_that_is_not_finite_drops_its_client():
    match = Match({}, features=[*FEATURES, AIMING], places=[(0, 0, 0)] * 9)
    for field, value in zip(["forward", "right", "up", "yaw", "interpolation_tick"], NOT_FINITE * 2, strict=False):
        message = encode_inputs(1, [Input()._replace(**{field: value})])
        assert "malformed" in sent_and_refused(match, lambda client, message=message: message)


@pytest.mark.parametrize(("field", "value"), [("at", np.nan), ("power", np.inf)])
def test_a_request_that_is_not_finite_drops_its_client(field, value):
    match = Match({}, features=[*FEATURES, AIMING])

    def message(client):
        record = np.zeros(1, dtype_of(Aim))
        record["who"] = client.character.id
        record[field] = value
        return bytes([MessageKind.REQUEST, len(match.server._schema.requests) - 1]) + record.tobytes() + bytes(4)

    assert "a value that its field cannot hold" in sent_and_refused(match, message)
    assert match.sim.event_counts()["aim"] == 0


def test_extreme_inputs_that_are_finite_leave_the_state_finite():
    match = Match({}, features=None, kind="hero")
    random = np.random.default_rng(0)
    match.sim.spawn_many("soldier", at=[(2, 0, 0), (0, 2, 0)], team=5)
    client = match.link.connect()
    real = match.real(client)
    buttons = match.server._schema.buttons.bit_length()
    for number in range(1, 600):
        sticks = random.choice([0, 1e-45, -1e-38, 1e-23, 1e-19, 1, -1], 3)
        yaw, seen = random.choice([0, 1e-45, 1024, -1024]), random.choice([0, -1.7e308, 1.7e308, 5e-324])
        pressed, held = (1 << int(each) for each in random.integers(0, buttons, 2))
        client._link.send(
            encode_inputs(number, [Input(*sticks, yaw, pressed * (number % 5 == 0), held, seen)]), reliable=True
        )
        match.server.step()
        assert np.isfinite([*real.position, *real.velocity, real.yaw]).all()
    assert match.server.players[0].connected
    match.sim.validate()
