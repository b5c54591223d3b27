"""Statistics of tick times, in memory that does not grow with the length of the run."""

import math
from array import array
from collections.abc import Iterable
from random import Random

import numpy as np
from numpy.typing import NDArray

MAX_SAMPLES = 32_768
MAX_BUCKETS = 400  # an even number


class TickTimes:
    """Running statistics of tick times, in milliseconds.

    The mean and the extremes are exact. So are percentiles up to `MAX_SAMPLES` ticks; past that they are those of a
    uniform reservoir sample.
    """

    def __init__(self, seconds: Iterable[float] = ()) -> None:
        self.count = 0
        self._total = 0.0
        self._fastest = math.inf
        self._samples = array("d")
        self._sampled_ticks = array("q")
        self._random = Random(0)
        self._bucket_ticks = 1  # doubles whenever there are too many buckets
        self._slowest: list[float] = []  # of each bucket
        for each in seconds:
            self.add(each)

    def add(self, seconds: float) -> None:
        milliseconds = 1000 * seconds
        self._sample(milliseconds)
        if self.count == self._bucket_ticks * MAX_BUCKETS:
            self._slowest = list(map(max, self._slowest[::2], self._slowest[1::2]))
            self._bucket_ticks *= 2
        if self.count % self._bucket_ticks == 0:
            self._slowest.append(milliseconds)
        self._slowest[-1] = max(self._slowest[-1], milliseconds)
        self._fastest = min(self._fastest, milliseconds)
        self._total += milliseconds
        self.count += 1

    def mean(self) -> float:
        return self._total / max(self.count, 1)

    def percentile(self, percent: float) -> float:
        """A percentile of the tick times, or 0 if no tick was run."""
        if not self.count:
            return 0.0
        if percent == 0:
            return self._fastest
        if percent == 100:
            return max(self._slowest)
        return float(np.percentile(self._samples, percent))

    def buckets(self) -> tuple[NDArray[np.int64], list[float], list[float]]:
        """The run in equal buckets of ticks: each one's last tick, median time and maximum time."""
        samples = np.array(self._samples)
        bucket_of_sample = np.array(self._sampled_ticks) // self._bucket_ticks
        medians = []
        for bucket, slowest in enumerate(self._slowest):
            in_bucket = samples[bucket_of_sample == bucket]  # a short last bucket may have none
            medians.append(float(np.median(in_bucket)) if len(in_bucket) else slowest)
        ends = np.minimum(np.arange(1, len(medians) + 1) * self._bucket_ticks, self.count)
        return ends, medians, list(self._slowest)

    def _sample(self, milliseconds: float) -> None:
        if self.count < MAX_SAMPLES:
            self._samples.append(milliseconds)
            self._sampled_ticks.append(self.count)
        elif (slot := self._random.randrange(self.count + 1)) < MAX_SAMPLES:
            self._samples[slot] = milliseconds
            self._sampled_ticks[slot] = self.count
