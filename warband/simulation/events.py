"""Events as users read them: by name, and with text in place of the codes that kernels use."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray

from warband.content import Content
from warband.content.schema import cached_per_content
from warband.ecs import World, internals
from warband.errors import DefinitionError
from warband.simulation.context import Context
from warband.simulation.feature import Feature, Report
from warband.simulation.members.results import Records, look_up_names, name_table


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
    formats = _formats_by_report(context.content)
    if report not in formats:
        formats[report] = _find_format(report, context.content, raw.dtype)
    dtype, name_tables = formats[report]
    records = np.empty(len(raw), dtype)
    for column in (dtype.names or ()) if len(raw) else ():
        table = name_tables.get(column)
        records[column] = raw[column] if table is None else look_up_names(table, raw[column])
    return records.view(np.recarray)


class _EventFormat(NamedTuple):
    dtype: np.dtype[np.void]  # of the records that users get
    name_tables: dict[str, NDArray[np.str_]]  # for the columns that are shown as text


@cached_per_content
def _formats_by_report(content: Content) -> dict[Report, _EventFormat]:
    """It is filled as events are read."""
    return {}


def _find_format(report: Report, content: Content, stored: np.dtype[np.void]) -> _EventFormat:
    hints = get_type_hints(report.event)
    enums = {column: hint for column, hint in hints.items() if isinstance(hint, type) and issubclass(hint, StrEnum)}
    tables = {column: name_table(tuple(enum)) for column, enum in enums.items()}
    tables |= {column: name_table(tuple(names_of(content))) for column, names_of in report.names.items()}
    fields = [(column, tables[column].dtype if column in tables else stored[column]) for column in stored.names or ()]
    return _EventFormat(np.dtype((np.record, fields)), tables)
