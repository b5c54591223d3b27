"""The content of the brains feature: state machines. `BRAINS` is their section."""

from warband.content.brains.schema import BRAINS

__all__ = ["BRAINS"]
