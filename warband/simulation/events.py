"""Events as users read them: by name, and with text in place of the codes that kernels use."""

from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import get_type_hints

import numpy as np
from numpy.typing import NDArray

from warband.ecs import World, internals
from warband.errors import DefinitionError
from warband.simulation.context import Context
from warband.simulation.feature import Feature, Report
from warband.simulation.members.results import Records, build_structured_array, codes_to_names


def reports_of(features: Iterable[Feature]) -> dict[str, Report]:
    reports: dict[str, Report] = {}
    for feature in features:
        for name, event in feature.events.items():
            report = event if isinstance(event, Report) else Report(event)
            if reports.setdefault(name, report).event is not report.event:
                raise DefinitionError(f"The feature {feature.name!r} names an event {name!r}, which is taken.")
    return reports


def discard_unreported_events(world: World, reports: Iterable[Report]) -> None:
    """Has unnamed built-in events discarded once they are read, or they would be most of a long step's memory."""
    named = {report.event for report in reports}
    for cls in named:
        internals.keep_events_for_run(world, cls)
    for layout in internals.event_layouts(world):
        if layout.cls.__module__.startswith("warband.") and layout.cls not in named:
            internals.drop_events_each_tick(world, layout.cls)


def read_events(report: Report, context: Context, raw: NDArray[np.void] | None = None) -> Records:
    """These events, or else those of the last step, as a record array."""
    raw = context.world.events(report.event) if raw is None else raw
    names = _enum_columns(report) | {column: of(context.content) for column, of in report.names.items()}
    columns = {
        name: codes_to_names(names[name], raw[name]) if name in names else raw[name] for name in raw.dtype.names or ()
    }
    return build_structured_array(len(raw), columns).view(np.recarray)


@lru_cache(maxsize=256)
def _enum_columns(report: Report) -> dict[str, Iterable[str]]:
    hints = get_type_hints(report.event)
    return {name: hint for name, hint in hints.items() if isinstance(hint, type) and issubclass(hint, StrEnum)}
