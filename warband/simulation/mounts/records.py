"""Saving what a rider owns, and loading it into another character, in any simulation that has the same names."""

import os
from collections.abc import Iterator

import numpy as np

from warband.components.mounts import NO_SKIN
from warband.components.riders import NO_KIND, Rider, Stable, State
from warband.content import KINDS
from warband.content.mount_table import entitlement_words
from warband.content.mounts import SKINS, mount_kinds
from warband.ecs import dtype_of
from warband.errors import RecordError, UsageError
from warband.simulation import arguments
from warband.simulation.context import Context
from warband.simulation.mounts.record_file import Record, SavedCompanion, read_record, write_record
from warband.simulation.mounts.stables import entitled_numbers, mount_names, set_stables, stables_of

_FRACTIONS = ("health", "stamina", "bond", "injury")


def save_record(context: Context, who: int, path: str | os.PathLike[str], overwrite: bool) -> None:
    file = arguments.path(path)
    if not overwrite and os.path.isfile(file):
        try:
            read_record(file)
        except RecordError as error:
            raise RecordError(f"{error} It is left as it is; to replace it, give `overwrite=True`.") from None
    write_record(file, _record_of(context, who))


def load_record(context: Context, who: int, path: str | os.PathLike[str]) -> None:
    world = context.world
    kinds = context.content[KINDS]
    file = arguments.path(path)
    if (state := world.get(who, Rider).state) != State.ON_FOOT:
        raise UsageError(f"Character {who} is {state}, and a record is loaded on foot. Have it dismount first.")
    record = read_record(file)
    if problem := next(_mismatches(context, record), None):
        raise RecordError(f"{file}: {problem}. Load it with the content that it was saved with.")
    owned = np.zeros(1, dtype_of(Stable))
    ids = np.array([who])
    owned["entitled"] = entitlement_words(map(mount_names(context).row, record.entitlements))
    owned["count"] = len(record.companions)
    for row, saved in zip(owned["records"][0], record.companions, strict=False):
        for name, value in (saved.model_dump() | {"kind": kinds.row(saved.kind)}).items():
            row[name] = value
    out = stables_of(context, ids)["out"]
    world.despawn(out[world.is_alive(out)])
    set_stables(context, ids, owned)
    summons = NO_KIND if record.summons is None else kinds.row(record.summons)
    skin = NO_SKIN if record.skin is None else context.content[SKINS].row(record.skin)
    world.write(ids, Rider, summons=summons, skin=skin, sprint_toggles=record.sprint == "toggle")


def _record_of(context: Context, who: int) -> Record:
    rider = context.world.get(who, Rider)
    owned = stables_of(context, np.array([who]))[0]
    kinds = context.content[KINDS].names
    mounts = mount_names(context)
    return Record(
        entitlements=[mounts[number] for number in entitled_numbers(owned["entitled"])],
        summons=None if rider.summons == NO_KIND else kinds[rider.summons],
        skin=None if rider.skin == NO_SKIN else context.content[SKINS].names[rider.skin],
        sprint="toggle" if rider.sprint_toggles else "hold",
        companions=[
            SavedCompanion(
                identity=int(row["identity"]), kind=kinds[row["kind"]], **{n: float(row[n]) for n in _FRACTIONS}
            )
            for row in owned["records"][: owned["count"]]
        ],
    )


def _mismatches(context: Context, record: Record) -> Iterator[str]:
    mounts = mount_kinds(context.content)
    companions = [companion.kind for companion in record.companions]
    for name in (*record.entitlements, *companions, record.summons):
        if name is not None and name not in mounts:
            yield f"names the mount {name!r}, which this content lacks"
    if record.skin is not None and record.skin not in context.content[SKINS]:
        yield f"names the skin {record.skin!r}, which this content lacks"
    for name in companions:
        if not mounts[name].persists or companions.count(name) > 1:
            yield f"has a companion {name!r} that this content cannot keep: one of each kind that persists"
