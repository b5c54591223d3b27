import numpy as np
import pytest

from tests.features.movement.helpers import record_track, run, slope, spawn_runner
from warband.spatial import battlefield


def test_the_trace_shows_why_a_slope_is_not_climbed():
    level = slope(50)
    sim, body = spawn_runner(level, fast_paths=False)
    sim.spawn("dummy", at=(0, 5, 0)).steer(forward=1)
    run(sim, 1)
    assert len(sim.events("trace")) == 0
    body.trace()
    sim.step()
    trace = sim.events("trace")
    assert set(trace.who) == {body.id}
    operations = trace.deed.tolist()
    assert list(dict.fromkeys(operations)) == [
        "sweep",
        "step_up",
        "step_forward",
        "step_down",
        "step_undone",
        "find_floor",
    ]
    assert trace[0].hit
    assert trace[0].normal == pytest.approx([-0.766, 0, 0.643], abs=1e-3)
    assert level.triangles[trace[0].triangle][:, 2].max() > 1


def test_the_trace_names_the_body_in_the_way(flat_level):
    sim, body = spawn_runner(flat_level)
    post = sim.spawn("dummy", at=(2, 0, 0))
    run(sim, 1)
    body.trace()
    sim.step()
    assert (sim.events("trace")[0].deed, sim.events("trace")[0].other) == ("body", post.id)


def test_tracing_changes_no_move():
    level = battlefield(2000)
    paths = []
    for on in (False, True):
        sim, _ = spawn_runner(level, at=level.recovery_anchor)
        crowd = sim.spawn_many("dummy", at=level.sample(300), yaw=np.arange(300))
        crowd.steer(forward=np.arange(300) % 3)
        crowd.trace(on)
        paths.append(record_track(sim, crowd, 2)[0])
    assert (paths[0] == paths[1]).all()
