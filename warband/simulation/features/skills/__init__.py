"""The skills feature: experience, levels, points and the skill tree."""

from bisect import bisect_right

import numpy as np

from warband.components.skills import Learn, Learned, LevelGained, SkillProgress
from warband.components.tags import PermanentTags
from warband.content import Content
from warband.content.abilities.schema import CHARACTER
from warband.content.loading.files import builtin_file
from warband.content.skills import SKILLS
from warband.content.skills.schema import KIND_SKILLS, PROGRESSION
from warband.content.skills.table import compile_skills, find_learn_refusals
from warband.content.tags import tag_index
from warband.errors import InvariantError, UsageError
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature, Report
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of


def _components(context: Context, spawn: Spawn) -> list[object]:
    if spawn.kind.part(CHARACTER) is None:
        return []
    settings = spawn.kind.part(KIND_SKILLS)
    progression = context.content[PROGRESSION]
    if settings is None:
        return [SkillProgress()]
    gained = bisect_right(progression.level_thresholds(), settings.experience)
    progress = SkillProgress(settings.experience, 1 + gained, gained * progression.points_per_level)
    # One that spawns with points will soon gain tags. Adding the component now keeps the kind in one archetype.
    return [progress, PermanentTags()] if progress.points else [progress]


def _validate(context: Context) -> None:
    for ids, progress in context.world.query(SkillProgress):
        if np.any(progress["level"] == 0):
            raise InvariantError(f"Entity {ids[progress['level'] == 0][0]} is at level 0. The lowest is 1.")


def _upgraded(context: Context, old: Content) -> None:
    """A skill is known by its tag, so those who have learnt one whose tag has changed are given the new tag too."""
    tags = tag_index(context.content)
    for name, before in old[SKILLS].items():
        now = context.content[SKILLS][name]
        if now.tag != before.tag and before.tag in tags.names:
            word, bit = divmod(tags.code(before.tag, exact=True), 64)
            held = tags.held_mask([now.tag])
            for _, permanent in context.world.query(PermanentTags):
                learnt = permanent["tags"]["words"][:, word] >> np.uint64(bit) & np.uint64(1) == 1
                permanent["tags"]["words"][learnt] |= np.asarray(held.words, np.uint64)
                permanent["tags"]["is_wide"][learnt] |= held.is_wide


def _validate_request(context: Context, request: np.void) -> None:
    if request["skill"] >= len(context.content[SKILLS]):
        raise UsageError("There is no such skill to learn. Use `Character.learn`.")


SKILLS_FEATURE = Feature(
    "skills",
    systems=systems_of("skills"),
    sections=[SKILLS, PROGRESSION, KIND_SKILLS],
    files=[builtin_file("damage_types.toml"), builtin_file("skills/skills.toml")],
    joint_files={
        ("melee", "brains", "powers", "firearms", "armour", "inventory", "perception"): builtin_file("skills/hero.toml")
    },
    tables=lambda context: [compile_skills(context.content, context.seed)],
    components=_components,
    events={"level_gained": LevelGained, "learned": Report(Learned, skill=lambda content: content[SKILLS].names)},
    prepare=[find_learn_refusals.prepare],
    upgraded=_upgraded,
    validate=_validate,
    sharing=Sharing(server_only=systems_of("skills")["effects"], requests={Learn: _validate_request}),
)
