"""The results of a run, as a file with a line of JSON for each. Of several lines about one test, the last stands."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not run"
    UNFINISHED = "crashed"


@dataclass(frozen=True)
class Record:
    """The outcome of one test."""

    test: str
    family: str
    workload: str
    who: str
    outcome: Outcome
    reason: str = ""  # why it did not pass
    figures: dict[str, object] = field(default_factory=dict)  # none unless it passed
    about: str = ""
    version: str = ""


def begin(path: Path, records: list[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")
    for record in records:
        append(path, record)


def append(path: Path, record: Record) -> None:
    with path.open("a", encoding="utf-8") as file:
        print(json.dumps(asdict(record), default=lambda array: array.tolist()), file=file)


def read(path: Path) -> list[Record]:
    lines = map(json.loads, path.read_text("utf-8").splitlines())
    return list({line["test"]: Record(**line | {"outcome": Outcome(line["outcome"])}) for line in lines}.values())
