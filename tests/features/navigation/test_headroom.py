"""A route leads under what a round head clears, and not under a beam that it would hit."""

import pytest

from tests.features.navigation.scenes import Scene

HEIGHT = 1.76
FLOOR = ((-6, -2, -1), (6, 2, 0))


@pytest.mark.parametrize("angle", [0, 0.4])
@pytest.mark.parametrize("shift", [0, 0.06, 0.12, 0.18])
def test_a_route_leads_up_a_step_at_the_edge_of_a_ceiling(angle, shift):
    """The foot is already rising on to the step while the head is still beside the edge."""
    step = ((shift, -2, 0), (6, 2, 0.16))
    ceiling = ((-2, -3, HEIGHT + 0.12), (shift - 0.3, 3, HEIGHT + 0.22))
    scene = Scene([FLOOR, step, ceiling], angle, height=HEIGHT)
    scene.spawn((-4, 0, 0))
    assert scene.send((4, 0, 0.16), 15) == "arrived"


@pytest.mark.parametrize("shift", [0, 0.06, 0.12, 0.18])
@pytest.mark.parametrize(("spare", "status"), [(-0.01, "unreachable"), (0.01, "arrived")])
def test_a_thin_beam_counts_wherever_it_lies_between_cells(shift, spare, status):
    beam = ((shift, -3, HEIGHT + spare), (shift + 0.01, 3, 3))
    scene = Scene([FLOOR, beam], height=HEIGHT)
    scene.spawn((-4, 0, 0))
    assert scene.send((4, 0, 0), 15) == status
    assert (scene.end[0] < -3.9) == (status == "unreachable")  # it does not set out in vain
