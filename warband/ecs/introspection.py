"""What a world holds and what a schedule does, as text for people."""

from collections.abc import Sequence
from typing import NamedTuple

from warband.ecs.state.capture import WorldState
from warband.ecs.storage.world_storage import Storage
from warband.ecs.systems import Driver, System
from warband.kernel.primitives import item_size


class Archetype(NamedTuple):
    """One set of components, with how many entities have it and their memory."""

    components: tuple[type, ...]
    entities: int
    bytes: int  # with spare room


def list_archetypes(storage: Storage) -> list[Archetype]:
    found = []
    for table in storage.sorted_tables:
        classes = sorted((table.layouts[each].cls for each in table.components), key=lambda cls: cls.__name__)
        found.append(Archetype(tuple(classes), len(table), sum(each.nbytes for each in table.columns.values())))
    return sorted(found, key=lambda each: -each.entities)


def describe_world(state: WorldState) -> str:
    storage, resources, channels = state
    rows = [("ids", "", len(storage), storage.entities.slots.nbytes + storage.entities.free.nbytes)]
    for classes, entities, size in list_archetypes(storage):
        rows.append(("archetype", ", ".join(cls.__name__ for cls in classes) or "(none)", entities, size))
    for each in resources.values():
        arrays = sum(getattr(array, "nbytes", 0) for array in each.arrays)
        buffers = sum(buffer.capacity * item_size(buffer.items) for _, buffer in each.buffers)
        rows.append(("resource", each.layout.name, 1, each.layout.size + arrays + buffers))
    rows += [
        ("events", each.layout.name, each.log.end - each.log.first, each.log.data.capacity)
        for each in channels.values()
    ]
    lines = [(kind, f"{count:,}", f"{size:,}", name) for kind, name, count, size in rows]
    total = ("total", "", f"{sum(row[3] for row in rows):,}", "")
    return format_table([("", "count", "bytes", ""), *lines, total], numeric=(1, 2))


def describe_query(system: System) -> str:
    words = [
        f"Mut[{each.layout}]" if each.access.mutable else f"{each.layout}"
        for each in system._parameters
        if each.kind in ("component", "event") and not each.access.optional
    ]
    words += [cls.__name__ for cls in system._having] + [f"not {cls.__name__}" for cls in system._without]
    words += [system._change_filter.event.__name__.partition(" for ")[0]] if system._change_filter else []
    words = words or ["the tick" if system._driver == Driver.TICK else "any entity"]
    words += [f"{'spread over' if system._spread else 'every'} {system._every} ticks"] if system._every > 1 else []
    words += [f"when {system._condition.name}"] if system._condition else []
    return ", ".join(words)


def format_table(rows: Sequence[Sequence[str]], numeric: Sequence[int] = ()) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    line = "  ".join(f"{{:{'>' if index in numeric else '<'}{width}}}" for index, width in enumerate(widths))
    return "\n".join(line.format(*row).rstrip() for row in rows)
