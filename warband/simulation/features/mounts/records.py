"""Rider records: saving what a rider owns, and loading it into any simulation that has the same names.

The file holds entitlements, loadout and companions, by name, as JSON with a digest.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from warband import arguments
from warband.components.mounts.mount import NO_SKIN
from warband.components.mounts.rider import MAX_COMPANIONS, MAX_MOUNT_KINDS, NO_KIND, OwnedMounts, Rider, SessionState
from warband.content import KINDS
from warband.content.mounts.schema import SKINS, TemperamentSettings, mount_kinds
from warband.content.mounts.table import entitlement_words
from warband.ecs import dtype_of
from warband.errors import RecordError, UsageError
from warband.simulation.atomic_write import replace_file
from warband.simulation.context import Context
from warband.simulation.features.mounts.ownership import (
    entitled_mount_indices,
    mount_names,
    read_owned_mounts,
    write_owned_mounts,
)

FORMAT = "warband-mounts"
VERSION = 1
MAX_BYTES = 2**20

Fraction = Annotated[float, Field(ge=0, le=1)]
_FRACTION_FIELDS = ("health", "stamina", "bond", "injury", "fear")


class _SavedModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class SavedCompanion(_SavedModel):
    identity: Annotated[int, Field(ge=1, le=2**53)]
    kind: str
    health: Fraction
    stamina: Fraction
    bond: Fraction
    injury: Fraction
    fear: Fraction = 0.0


class RiderRecord(_SavedModel):
    entitlements: Annotated[list[str], Field(max_length=MAX_MOUNT_KINDS)]
    summons: str | None
    skin: str | None
    sprint: Literal["hold", "toggle"]
    companions: Annotated[list[SavedCompanion], Field(max_length=MAX_COMPANIONS)]


def read_record_file(path: Path) -> RiderRecord:
    document = _read_json(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RecordError(f"{path}: is not a record of mounts. Give a file that `save_mounts` wrote.")
    if (version := document.get("version")) != VERSION:
        raise RecordError(f"{path}: is of version {version!r:.20}, and this Warband reads {VERSION}. Use a newer one.")
    if document.get("sha256") != _digest(document.get("record")):
        raise RecordError(f"{path}: is damaged: its contents do not match its digest. Restore it from a backup.")
    try:
        return RiderRecord.model_validate(document.get("record"))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, ("record", *first["loc"])))
        raise RecordError(f"{path}: is damaged: {key}: {first['msg']}. Restore it from a backup.") from None


def write_record_file(path: Path, record: RiderRecord) -> None:
    """Writes a record atomically."""
    contents = record.model_dump()
    text = json.dumps({"format": FORMAT, "version": VERSION, "record": contents, "sha256": _digest(contents)}, indent=2)
    try:
        replace_file(path.resolve(), f"{text}\n".encode())
    except (OSError, ValueError) as error:
        raise RecordError(f"{path}: cannot be written: {getattr(error, 'strerror', error)}. Check the path.") from None


def _read_json(path: Path) -> object:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise RecordError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise RecordError(f"{path}: is over {MAX_BYTES // 2**20} MiB, so it is not a record of mounts. Check the path.")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise RecordError(f"{path}: is damaged: it is not JSON ({error}). Restore it from a backup.") from None


def _digest(contents: object) -> str:
    """A digest of the values alone, so that line endings, indentation and the order of keys do not matter."""
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()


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
        row["updated_at"] = world.tick / context.tick_rate
    companions = read_owned_mounts(context, ids)["active_companion"]
    world.despawn(companions[world.is_alive(companions)])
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
        companions=[_build_companion(context, row) for row in owned["records"][: owned["count"]]],
    )


def _build_companion(context: Context, row: np.void) -> SavedCompanion:
    """Its fear is saved up to its courage: a panic lasts seconds, and must not bar a player who comes back."""
    kind = context.content[KINDS].names[row["kind"]]
    temperament = mount_kinds(context.content)[kind].temperament or TemperamentSettings()
    numbers = {name: float(row[name]) for name in _FRACTION_FIELDS}
    numbers["fear"] = min(numbers["fear"], float(np.float32(temperament.courage)))
    return SavedCompanion(identity=int(row["identity"]), kind=kind, **numbers)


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
