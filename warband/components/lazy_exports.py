"""Lazy exports: the lookups that users import beside a feature's components, but that live in `systems`.

They read content tables, which import the components. So they can only be imported once they are asked for.
"""

from collections.abc import Callable
from importlib import import_module


def lazy_export(module: str, name: str, home: str) -> Callable[[str], object]:
    """The `__getattr__` of a module that exports one name from `home`. Hide it from type checkers."""

    def get(wanted: str) -> object:
        if wanted != name:
            raise AttributeError(f"module {module!r} has no attribute {wanted!r}")
        return getattr(import_module(home), name)

    return get
