"""The same small game, written plainly on each ECS. Every fighter must end exactly where the rules put it.

A peer's `Entry(setups)` has `step()`, for one tick, and `fighter_states()`, in the order of the setups.
"""

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.peers import Peer, each_peer
from benchmarks.scenes.skirmish import make_fighters, run_reference
from benchmarks.settings import size

TICKS = 240

pytestmark = pytest.mark.usefixtures("_without_the_garbage_collector")


@each_peer("skirmish", laps=3)
@pytest.mark.parametrize(
    "count",
    [
        pytest.param(count, marks=pytest.mark.benchmark(group=f"A small game of {count:,}"))
        for count in (4, 100, size(10_000, quick=500))
    ],
)
def test_skirmish(benchmark: BenchmarkFixture, peer: Peer, count: int) -> None:
    setups = make_fighters(count)
    game = peer.load()(setups)
    expected = run_reference(setups, 1 + TICKS)
    game.step()
    benchmark.pedantic(game.step, rounds=TICKS)
    assert sum(each.deaths for each in expected) >= count / 4
    is_right = game.fighter_states() == expected
    assert is_right, "The fighters do not end as the rules say."
    benchmark.extra_info.update(items=count, ns=benchmark.stats["mean"] / count * 1e9)
