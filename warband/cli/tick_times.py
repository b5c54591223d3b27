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
    """In milliseconds. The mean and the extremes are exact.

    So are percentiles, up to `MAX_SAMPLES` ticks. Past that they are those of a uniform reservoir sample.
    """

    def __init__(self, seconds: Iterable[float] = ()) -> None:
        self.count = 0
        self._total = 0.0
        self._fastest = math.inf
        self._samples = array("d")
        self._sampled_ticks = array("q")
        self._random = Random(0)
        self._bucket_ticks = 1  # ticks; it doubles whenever there are too many spans
        self._slowest: list[float] = []  # of each span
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
        """0 when no tick was run."""
        if not self.count:
            return 0.0
        if percent == 0:
            return self._fastest
        if percent == 100:
            return max(self._slowest)
        return float(np.percentile(self._samples, percent))

    def buckets(self) -> tuple[NDArray[np.int64], list[float], list[float]]:
        """The run in equal spans: the tick that each ends on, its median and its slowest."""
        samples = np.array(self._samples)
        span_of_sample = np.array(self._sampled_ticks) // self._bucket_ticks
        medians = []
        for span, slowest in enumerate(self._slowest):
            own = samples[span_of_sample == span]  # a short last span may have none
            medians.append(float(np.median(own)) if len(own) else slowest)
        ends = np.minimum(np.arange(1, len(medians) + 1) * self._bucket_ticks, self.count)
        return ends, medians, list(self._slowest)

    def _sample(self, milliseconds: float) -> None:
        if self.count < MAX_SAMPLES:
            self._samples.append(milliseconds)
            self._sampled_ticks.append(self.count)
        elif (slot := self._random.randrange(self.count + 1)) < MAX_SAMPLES:
            self._samples[slot] = milliseconds
            self._sampled_ticks[slot] = self.count
