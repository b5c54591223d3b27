"""Saving what a rider owns, and loading it into another character, in any simulation that has the same names."""

import os
from collections.abc import Iterator

import numpy as np

from warband.components.mounts import NO_SKIN
from warband.components.riders import NO_KIND, OwnedMounts, Rider, SessionState
from warband.content import KINDS
from warband.content.mount_table import entitlement_words
from warband.content.mounts import SKINS, mount_kinds
from warband.ecs import dtype_of
from warband.errors import RecordError, UsageError
from warband.simulation import arguments
from warband.simulation.context import Context
from warband.simulation.mounts.record_file import RiderRecord, SavedCompanion, read_record_file, write_record_file
from warband.simulation.mounts.stables import entitled_mount_indices, mount_names, read_owned_mounts, write_owned_mounts

_FRACTION_FIELDS = ("health", "stamina", "bond", "injury")


def save_record(context: Context, who: int, path: str | os.PathLike[str], overwrite: bool) -> None:
    file = arguments.as_path(path)
    if not overwrite and os.path.isfile(file):
        try:
            read_record_file(file)
        except RecordError as error:
            raise RecordError(f"{error} It is left as it is; to replace it, give `overwrite=True`.") from None
    write_record_file(file, _build_record(context, who))


def load_record(context: Context, who: int, path: str | os.PathLike[str]) -> None:
    world = context.world
    kinds = context.content[KINDS]
    file = arguments.as_path(path)
    if (state := world.get(who, Rider).state) != SessionState.ON_FOOT:
        raise UsageError(f"Character {who} is {state}, and a record is loaded on foot. Have it dismount first.")
    record = read_record_file(file)
    if problem := next(_find_mismatches(context, record), None):
        raise RecordError(f"{file}: {problem}. Load it with the content that it was saved with.")
    owned = np.zeros(1, dtype_of(OwnedMounts))
    ids = np.array([who])
    owned["entitled"] = entitlement_words(map(mount_names(context).row, record.entitlements))
    owned["count"] = len(record.companions)
    for row, saved in zip(owned["records"][0], record.companions, strict=False):
        for name, value in (saved.model_dump() | {"kind": kinds.row(saved.kind)}).items():
            row[name] = value
    out = read_owned_mounts(context, ids)["active_companion"]
    world.despawn(out[world.is_alive(out)])
    write_owned_mounts(context, ids, owned)
    summons = NO_KIND if record.summons is None else kinds.row(record.summons)
    skin = NO_SKIN if record.skin is None else context.content[SKINS].row(record.skin)
    world.write(ids, Rider, summons=summons, skin=skin, sprint_toggles=record.sprint == "toggle")


def _build_record(context: Context, who: int) -> RiderRecord:
    rider = context.world.get(who, Rider)
    owned = read_owned_mounts(context, np.array([who]))[0]
    kinds = context.content[KINDS].names
    mounts = mount_names(context)
    return RiderRecord(
        entitlements=[mounts[number] for number in entitled_mount_indices(owned["entitled"])],
        summons=None if rider.summons == NO_KIND else kinds[rider.summons],
        skin=None if rider.skin == NO_SKIN else context.content[SKINS].names[rider.skin],
        sprint="toggle" if rider.sprint_toggles else "hold",
        companions=[
            SavedCompanion(
                identity=int(row["identity"]), kind=kinds[row["kind"]], **{n: float(row[n]) for n in _FRACTION_FIELDS}
            )
            for row in owned["records"][: owned["count"]]
        ],
    )


def _find_mismatches(context: Context, record: RiderRecord) -> Iterator[str]:
    mounts = mount_kinds(context.content)
    companions = [companion.kind for companion in record.companions]
    for name in (*record.entitlements, *companions, record.summons):
        if name is not None and name not in mounts:
            yield f"names the mount {name!r}, which this content lacks"
    if record.skin is not None and record.skin not in context.content[SKINS]:
        yield f"names the skin {record.skin!r}, which this content lacks"
    for name in companions:
        if not mounts[name].is_persistent or companions.count(name) > 1:
            yield f"has a companion {name!r} that this content cannot keep: one of each kind that persists"
