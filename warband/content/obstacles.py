"""The names of obstacles, as content and scenarios give them."""

from typing import Annotated

from pydantic import AfterValidator

from warband.components.obstacles import MAX_NAME_BYTES, ObstacleName
from warband.content.tables import to_span
from warband.ecs import u8
from warband.errors import LimitError, UsageError


def encode_name(name: object) -> bytes:
    """A name as `ObstacleName.text` holds it."""
    if not isinstance(name, str) or not name.isprintable():
        raise UsageError(f"The name {name!r:.60} cannot be an obstacle's. Give one line of text.")
    text = name.encode()
    if len(text) > MAX_NAME_BYTES:
        raise LimitError(f"The name {name!r:.80} has {len(text)} bytes, and the limit is {MAX_NAME_BYTES}. Shorten it.")
    return text.ljust(MAX_NAME_BYTES, b"\0")


def name_component(name: str) -> ObstacleName:
    return ObstacleName(to_span(u8, list(encode_name(name))))


def _check_name(name: str) -> str:
    encode_name(name)
    return name


NameOfObstacle = Annotated[str, AfterValidator(_check_name)]
