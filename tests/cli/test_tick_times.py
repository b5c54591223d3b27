import tracemalloc

import numpy as np
import pytest

from warband.cli.tick_times import MAX_BUCKETS, MAX_SAMPLES, TickTimes


@pytest.mark.parametrize(("count", "error"), [(1, 0), (MAX_BUCKETS + 1, 0), (MAX_SAMPLES, 0), (150_001, 0.03)])
def test_the_statistics_are_those_of_every_tick(count, error):
    ms = np.random.default_rng(count).lognormal(0, 0.3, count) * np.linspace(1, 3, count)
    times = TickTimes((ms / 1000).tolist())
    assert (times.mean(), times.percentile(0), times.percentile(100)) == pytest.approx((ms.mean(), ms.min(), ms.max()))
    assert [times.percentile(each) for each in (50, 99)] == pytest.approx(np.percentile(ms, [50, 99]), error + 1e-9)
    ends, medians, slowest = times.buckets()
    buckets = np.split(ms, ends[:-1])
    assert (ends[-1], len(ends) <= MAX_BUCKETS) == (count, True)
    assert slowest == pytest.approx([bucket.max() for bucket in buckets])
    assert medians == pytest.approx([np.median(bucket) for bucket in buckets], 10 * error + 1e-9)


def test_a_long_run_takes_no_more_memory():
    times = TickTimes([0.001] * MAX_SAMPLES)
    tracemalloc.start()
    for _ in range(50_000):
        times.add(0.001)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 50_000  # bytes
