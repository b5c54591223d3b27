"""Experience gives levels, levels give points, and points buy skills. A skill, once learnt, is only a tag."""

from enum import StrEnum

from warband.components.tags import TagSet
from warband.ecs import Entity, component, event, u16, u32

__all__ = ["GainExperience", "Learn"]

MAX_EXPERIENCE = 2**32 - 1


@component
class SkillProgress:
    experience: u32 = 0
    level: u16 = 1
    points: u16 = 0  # that are yet to be spent


class LearnRefusal(StrEnum):
    """Why a skill cannot be learnt. The first that applies is given."""

    NONE = "none"
    ALREADY_LEARNED = "already_learned"
    LEVEL = "level"
    POINTS = "points"
    PREREQUISITES = "prerequisites"


@event
class GainExperience:
    who: Entity
    amount: u32


@event
class LevelGained:
    """Sent once for a gain of experience, however many levels it gives."""

    who: Entity
    level: u16


@event
class Learn:
    """Learn a skill, if the rules allow it. `Learned` follows if they do."""

    who: Entity
    skill: u16


@event
class Learned:
    who: Entity
    skill: u16


@event
class GrantPermanentTags:
    """Give a character these tags permanently, at no cost."""

    who: Entity
    tags: TagSet
