"""Components with their default values, for the adapter to add where only their class is known."""

from dataclasses import MISSING

import numpy as np

from warband.ecs.declarations import require_layout
from warband.kernel.layout import EnumLayout, Layout
from warband.kernel.span import array_address


def default_component(cls: type) -> object:
    """A field that has no default is zero, or an enum's first member."""
    fields = require_layout(cls, "component").fields
    return cls(**{each.name: _zero(each.layout) for each in fields if each.default is MISSING})


def _zero(layout: Layout) -> object:
    if isinstance(layout, EnumLayout):
        return next(iter(layout.cls))
    memory = np.zeros(layout.size, np.uint8)
    return layout.load(array_address(memory))
