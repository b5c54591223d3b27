"""Kinds: the templates that characters are spawned from. A kind gives the capsule, and each feature adds a `Part`."""

from typing import Self

from pydantic import model_validator

from warband.components.body import Blocking
from warband.content.schema import Model, Section, setting

# Named here, so that other features can tell a mount or a rider without importing that feature.
MOUNT_PART = "mount"
RIDER_PART = "rider"


class Kind(Model):
    """A kind of character or mount."""

    description: str = setting("", "", "A description, for authors.")
    radius: float = setting(0.34, "m", "The radius of its capsule.", ge=0.05, le=5)
    height: float = setting(1.76, "m", "The height of its capsule when standing, both caps included.", gt=0, le=20)
    blocking: Blocking = setting(Blocking.ALL, "", "Which other bodies it blocks.")

    @model_validator(mode="after")
    def _check_capsule(self) -> Self:
        if self.height < 2 * self.radius:
            raise ValueError(f"a height of {self.height} is less than twice the radius of {self.radius}.")
        return self


def is_mount(kind: Kind) -> bool:
    """Whether a kind has a `mount` part. With that feature off, none has."""
    return getattr(kind, MOUNT_PART, None) is not None


def climb_speed_of(kind: Kind) -> float:
    """That of a flying mount, and 0 for any other kind."""
    flying = getattr(getattr(kind, MOUNT_PART, None), "flying", None)
    return 0.0 if flying is None else float(flying.climb_speed)


def draught_of(kind: Kind) -> float:
    """That of an aquatic mount, and 0 for any other kind."""
    aquatic = getattr(getattr(kind, MOUNT_PART, None), "aquatic", None)
    return 0.0 if aquatic is None else float(aquatic.draught)


def mounts_of(kind: Kind) -> list[str]:
    """The kinds of mount that a kind may summon before any record is loaded."""
    rider = getattr(kind, RIDER_PART, None)
    return [] if rider is None else [name for name in (rider.summons, *rider.owns) if name]


KINDS = Section("kinds", Kind)
