"""Character members for a gun's pitch and ammunition."""

import math

import numpy as np
from numpy.typing import ArrayLike

from warband.components.firearms import ShooterSettings
from warband.content.firearms.schema import AMMUNITION
from warband.content.tables import NO_INDEX
from warband.errors import UsageError
from warband.simulation.features.effects.members import EffectMembers


class FirearmMembers(EffectMembers):
    __slots__ = ()

    def tilt(self, pitch: ArrayLike | None) -> None:
        """Pitch the gun this many radians above horizontal. With None it aims at the chest of the first enemy ahead."""
        self._require_feature("firearms", "tilt")
        pitches = math.nan if pitch is None else self._numbers(pitch, "pitch")
        if np.any(np.abs(pitches) > math.pi / 2):
            raise UsageError(f"`pitch` reaches {np.max(np.abs(pitches)):g}. Give radians, from -pi/2 to pi/2.")
        self._write_shooter_settings("tilt", pitch=pitches)

    def load(self, ammunition: str | None) -> None:
        """Fire this while it lasts, from any gun that takes it. With None the gun's own order holds."""
        self._require_feature("firearms", "load")
        row = NO_INDEX if ammunition is None else self._context.content[AMMUNITION].row(ammunition)
        self._write_shooter_settings("load", ammunition=row)

    def _write_shooter_settings(self, member: str, **fields: ArrayLike) -> None:
        self._require_character(member)
        world = self._context.world
        world.add(np.unique(self._ids[~world.has(self._ids, ShooterSettings)]), ShooterSettings())
        self._write(ShooterSettings, **fields)
