"""Effects: the runtime that every change to tags and attributes goes through, and the systems that drive it."""

from warband.systems.effects.application import apply_effect, remove_effect
from warband.systems.effects.runtime import Runtime

__all__ = ["Runtime", "apply_effect", "remove_effect"]
