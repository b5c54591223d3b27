"""Components as plain objects, for the libraries that store those. Slots make them smaller and quicker."""

from dataclasses import dataclass


@dataclass(slots=True)
class Position:
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@dataclass(slots=True)
class Velocity:
    x: float
    y: float
    z: float


@dataclass(slots=True)
class Fuel:
    litres: float = 1.0
