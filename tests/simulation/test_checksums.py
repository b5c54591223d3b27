"""The checksum of every built-in scenario, so that a change of results is always a deliberate edit of this file.

A change of results also stops older recordings from replaying, which the changelog must say. A change of names alone
does not, though names are part of a checksum.
"""

import hashlib

import numpy as np
import pytest

import warband as wb
from warband.simulation.scenarios import BUILT_IN_SCENARIOS

AGENTS, TICKS = 300, 400  # enough that rows are sorted, and that some die and rise
PINNED = {
    "battle": "63c86ea27004596a",
    "cavalry": "2c89c1d54626a8be",
    "crossing": "883b67c540ab1d40",
    "duel": "eac5151f0e1654f3",
    "evacuation": "c57677b77510706a",
    "heroes": "62cee8b2ea44d045",
    "parkour": "c012e118d15e3e5a",
    "siege": "3305180daec5cf8d",
}


def rounding():
    """A digest of how this machine's NumPy and C library round, on which generated levels and content tables depend."""
    x = np.arange(1, 2001) / 317
    results = [(x + 1j / x) * (x[::-1] - 0.3j), np.exp(1j * x), np.sin(x), np.cos(x)]
    return hashlib.sha256(b"".join(each.tobytes() for each in results)).hexdigest()[:16]


@pytest.mark.skipif(
    rounding() != "aea2ef1edf7b684d", reason="they were pinned on Linux with AVX2, and this machine rounds otherwise"
)
@pytest.mark.parametrize("name", BUILT_IN_SCENARIOS)
def test_a_scenario_comes_out_as_it_did(name):
    sim = wb.Scenario.load(name, agents=AGENTS).start()
    sim.step(TICKS)
    assert sim.checksum() == PINNED[name]
