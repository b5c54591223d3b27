"""Numbers that are drawn for each character: their schema, and the tables that kernels draw them from."""

import math
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from warband.arguments import MAX_MAGNITUDE
from warband.content.schema import Model, setting
from warband.ecs import Span, f32, jit, struct
from warband.kernel import libm

_KNOTS = 257
_MAX_DEVIATIONS = 5.0  # the tails beyond hold under one draw in a million
_MIN_KEPT = 1e-3  # of a distribution, by `within`
_MAX_LOG_MEDIAN = libm.log(1e5)

_Pair = tuple[float, float]


class Distribution(Model):
    """A distribution, from which each character draws a number of its own. None is negative."""

    uniform: _Pair | None = setting(None, "", "The lowest and the highest value.")
    normal: _Pair | None = setting(None, "", "The mean and the standard deviation.")
    lognormal: _Pair | None = setting(None, "", "The mean and the standard deviation of the natural logarithm.")
    within: _Pair | None = setting(None, "", "The lowest and the highest value that is drawn. The rest is cut off.")

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if [self.uniform, self.normal, self.lognormal].count(None) != 2:
            raise ValueError("give a number, or exactly one of `uniform`, `normal` and `lognormal`.")
        for key, pair in (("uniform", self.uniform), ("within", self.within)):
            if pair and not 0 <= pair[0] <= pair[1]:
                raise ValueError(f"`{key}` is the lowest value and then the highest, and neither may be negative.")
        if (self.normal or self.lognormal or (0, 0))[1] < 0:
            raise ValueError("the second number is a standard deviation, and may not be negative.")
        if self.lognormal and (self.lognormal[0] > _MAX_LOG_MEDIAN or self.lognormal[1] > _MAX_DEVIATIONS):
            raise ValueError(self.lognormal_advice())
        if not self.knots():
            raise ValueError("almost all of it is negative, or outside `within`. Check its numbers.")
        return self

    def lognormal_advice(self) -> str:
        """The remedy for a `lognormal` that was given the mean and the deviation of the values themselves."""
        assert self.lognormal
        mean, deviation = self.lognormal
        advice = "`lognormal` takes the mean and the standard deviation of the logarithm."
        if mean <= 0:
            return advice
        variance = libm.log1p(min(deviation / mean, MAX_MAGNITUDE) ** 2)
        pair = f"[{libm.log(mean) - variance / 2:.4g}, {math.sqrt(variance):.4g}]"
        return f"{advice} For values with a mean of {mean:g} and a deviation of {deviation:g}, give {pair}."

    def knots(self) -> list[_Pair]:
        """Points of its cumulative distribution, as (probability, value). There are none if it is all cut off."""
        low, high = self.within or (0.0, MAX_MAGNITUDE)
        if self.uniform:
            low, high = max(low, self.uniform[0]), min(high, self.uniform[1])
            return [(0, low), (1, high)] if low <= high else []
        mean, deviation = self.normal or self.lognormal or (0, 0)
        if self.lognormal:
            low, high = (libm.log(bound) if bound else -math.inf for bound in (low, high))
        value_of = libm.exp if self.lognormal else float
        if deviation == 0 or low == high:
            is_kept = abs(low - mean) <= _MAX_DEVIATIONS * deviation or low <= mean <= high
            value = value_of(min(max(mean, low), high))
            return [(0, value), (1, value)] if is_kept else []
        first, last = np.clip([(low - mean) / deviation, (high - mean) / deviation], -_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        scores = np.linspace(first, last, _KNOTS).tolist()
        below = _share_below(first)
        kept = _share_below(last) - below
        if kept < _MIN_KEPT:
            return []
        return [(round((_share_below(z) - below) / kept, 7), round(value_of(mean + deviation * z), 6)) for z in scores]


@lru_cache(8 * _KNOTS)
def _share_below(deviations: float) -> float:
    """Of the standard normal distribution."""
    return libm.erfc(-float(deviations) / math.sqrt(2)) / 2


def _from_number(value: object) -> object:
    if isinstance(value, dict | Distribution):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= MAX_MAGNITUDE:
        raise ValueError("must be a number that is not negative, or a distribution such as { uniform = [1, 2] }.")
    return {"uniform": (value, value)}


NumberOrDistribution = Annotated[
    Distribution, BeforeValidator(_from_number, json_schema_input_type=Annotated[float, Field(ge=0)] | Distribution)
]


@struct
class Knot:
    """A point of a cumulative distribution, which is linear between its knots."""

    probability: f32
    value: f32


@jit(inline=False)
def quantile(knots: Span[Knot], probability: f32) -> f32:
    """The value that this share of all draws is below. The share is at least 0, and under 1."""
    low, high = 0, len(knots) - 1
    while high - low > 1:
        middle = (low + high) // 2
        if knots[middle].probability <= probability:
            low = middle
        else:
            high = middle
    share = (probability - knots[low].probability) / (knots[high].probability - knots[low].probability)
    return knots[low].value + (knots[high].value - knots[low].value) * share
