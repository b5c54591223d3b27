import numpy as np
import pytest

from examples.sheepdog import PEN_RADIUS, farm, main


def test_the_dog_pens_a_flock_that_stays_put_without_it():
    sim, flock = farm()
    start = flock.position
    sim.step(300)
    assert flock.position == pytest.approx(start)
    dog = sim.spawn("dog", at=(0, -8, 0), team=1, brain="sheepdog")
    while np.linalg.norm(flock.position, axis=1).max() > PEN_RADIUS and sim.tick < 180 * 60:
        sim.step(60)
    assert np.linalg.norm(flock.position, axis=1).max() <= PEN_RADIUS
    assert (dog.brain, dog.brain_state) == ("sheepdog", "")


def test_it_runs(capsys):
    main()
    assert "After 60 s the furthest sheep" in capsys.readouterr().out
