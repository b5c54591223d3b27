"""The file format of a rider's record: entitlements, loadout and companions, by name, as JSON with a digest."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from warband.components.riders import MAX_COMPANIONS, MAX_MOUNT_KINDS
from warband.errors import RecordError
from warband.simulation.atomic import replace_file

FORMAT, VERSION = "warband-mounts", 1
MAX_BYTES = 2**20

Fraction = Annotated[float, Field(ge=0, le=1)]


class _SavedModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class SavedCompanion(_SavedModel):
    identity: Annotated[int, Field(ge=1, le=2**53)]
    kind: str
    health: Fraction
    stamina: Fraction
    bond: Fraction
    injury: Fraction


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
