"""Compiling ahead of time all that a program has defined, whether or not it has yet run it."""

import gc

from warband.ecs.scheduling.compilation import CompiledSchedule
from warband.ecs.systems import System
from warband.kernel.entry_points import Native, prepare_all


def compile_every_native() -> None:
    prepare_all([each for each in gc.get_objects() if issubclass(type(each), Native)])


def compile_every_system() -> None:
    """With all that the engine needs to run them on any number of threads."""
    systems: list[System] = [each for each in gc.get_objects() if issubclass(type(each), System)]
    parts = {part for each in systems for part in (each._condition, *each._detector_systems)}
    CompiledSchedule([each for each in systems if each not in parts], threads=2, is_plain_python=False)
