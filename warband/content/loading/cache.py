"""The content that was loaded last, kept so that another simulation of the same files need not validate them again."""

import pickle
from collections.abc import Callable, Hashable, Iterable
from os import PathLike, fspath

from warband.content.loading.files import read_text
from warband.content.loading.layers import Source
from warband.content.schema import Content
from warband.errors import ContentError

_MAX_KEPT = 8
_kept: dict[Hashable, Content] = {}


def load_once(sources: Iterable[Source], schema: Hashable, load: Callable[[], Content]) -> Content:
    """What `load` gives, which must depend only on the sources and on `schema`. Files are read on every call."""
    contents = _contents_of(sources)
    if contents is not None and (content := _kept.get((contents, schema))):
        return content
    content = load()
    if contents is not None and contents == _contents_of(sources):  # or else a file was saved meanwhile
        _kept[contents, schema] = content
        for oldest in list(_kept)[:-_MAX_KEPT]:
            _kept.pop(oldest, None)
    return content


def _contents_of(sources: Iterable[Source]) -> Hashable | None:
    """None if that cannot be told: a file that is not TOML may lead to others."""
    contents: list[object] = []
    for source in sources:
        try:
            if not isinstance(source, str | PathLike):
                contents.append(pickle.dumps(source))  # only to be compared
            elif fspath(source).endswith(".toml"):
                contents.append((fspath(source), read_text(source, "a TOML file")))
            else:
                return None
        except (ContentError, pickle.PicklingError, AttributeError, TypeError, RecursionError):
            return None
    return tuple(contents)
