"""No route leads under what the head would hit, even between two cells."""

import pytest

from tests.features.navigation.scenes import Scene

HEIGHT = 1.76
FLOOR = ((-6, -2, -1), (6, 2, 0))


@pytest.mark.parametrize(
    ("radius", "step_x", "rise", "edge_x", "spare"),
    [(0.34, 0.041, 0.231, -0.225, 0.157), (0.5, 0.026, 0.154, -0.341, 0.076), (0.2, 0.025, 0.152, -0.172, 0.081)],
)
def test_a_route_goes_round_a_step_that_is_too_close_under_a_ceiling(radius, step_x, rise, edge_x, spare):
    """The body fits at the centre of each cell. Between two, its foot is on the step and its head meets the edge."""
    step = ((step_x, -2, 0), (6, 9, rise))
    ceiling = ((-2, -3, HEIGHT + spare), (edge_x, 5, HEIGHT + spare + 0.1))
    scene = Scene([((-6, -2, -1), (6, 9, 0)), step, ceiling], height=HEIGHT, radius=radius)
    scene.spawn((-4, 0, 0))
    assert scene.send((4, 0, rise), 15) == "arrived"


@pytest.mark.parametrize("shift", [0, 0.06, 0.12, 0.18])
@pytest.mark.parametrize(("spare", "status"), [(-0.01, "unreachable"), (0.01, "arrived")])
def test_a_thin_beam_counts_wherever_it_lies_between_cells(shift, spare, status):
    beam = ((shift, -3, HEIGHT + spare), (shift + 0.01, 3, 3))
    scene = Scene([FLOOR, beam], height=HEIGHT)
    scene.spawn((-4, 0, 0))
    assert scene.send((4, 0, 0), 15) == status
    assert (scene.end[0] < -3.9) == (status == "unreachable")  # it does not set out in vain
