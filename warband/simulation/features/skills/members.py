"""Character members for gaining experience and learning skills. Each acts at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.network import Authority
from warband.components.skills import GainExperience, GrantPermanentTags, Learn, LearnRefusal, SkillProgress
from warband.components.tags import TagSet
from warband.content.skills import SKILLS
from warband.content.skills.table import SkillTable, find_learn_refusals
from warband.content.tags import as_tag_name, tag_index
from warband.ecs import Schedule, code_of, dtype_of
from warband.simulation import batch_arguments
from warband.simulation.command_order import ALL_COMMANDS
from warband.simulation.features.effects.batch_reads import read_tags
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.members.base import batch_method, batch_property
from warband.simulation.members.results import (
    Records,
    build_outcomes,
    build_structured_array,
    outcome_converter,
    true_field_names,
)
from warband.systems.skills import add_permanent_tags_component, apply_experience, grant_permanent_tags, learn_skills

_IMMEDIATE_SCHEDULE = Schedule(apply_experience, add_permanent_tags_component, grant_permanent_tags, learn_skills)


class SkillMembers(EffectMembers):
    __slots__ = ()

    @batch_property(int)
    def experience(self) -> NDArray[np.int64]:
        return self._read_progress("experience")["experience"].astype(np.int64)

    @batch_property(int)
    def level(self) -> NDArray[np.int64]:
        return self._read_progress("level")["level"].astype(np.int64)

    @batch_property(int)
    def skill_points(self) -> NDArray[np.int64]:
        """Those that are yet to be spent."""
        return self._read_progress("skill_points")["points"].astype(np.int64)

    @batch_property(true_field_names)
    def skills(self) -> NDArray[np.void]:
        """The keys of the skills whose tags it holds. A crowd gives records, with a true or false for each skill."""
        return self._skills_with_refusal(LearnRefusal.ALREADY_LEARNED, "skills")

    @batch_method(true_field_names)
    def learnable(self) -> NDArray[np.void]:
        """The keys of the skills that `learn` would take now. A crowd gives records, as `skills` does."""
        return self._skills_with_refusal(LearnRefusal.NONE, "learnable")

    def grant_xp(self, amount: ArrayLike) -> None:
        """Add experience, with the levels and points that it brings."""
        amounts = batch_arguments.as_counts(amount, "amount", len(self._ids))
        self._read_progress("grant_xp")
        self._flush_pending(*ALL_COMMANDS)
        self._send(GainExperience, amount=amounts)
        self._run_skill_systems()

    @batch_method(outcome_converter(LearnRefusal))
    def learn(self, skill: str) -> Records:
        """Spend points on a skill, given its key or its tag. The outcome has `ok` and `reason`."""
        progress = self._read_progress("learn")
        world = self._context.world
        skills = self._context.content[SKILLS]
        tagged = (key for key, each in skills.items() if each.tag == skill)
        row = skills.row(skill if skill in skills else next(tagged, skill))
        self._flush_pending(*ALL_COMMANDS)
        codes = self._find_refusals(row, read_tags(self._context.world, self._ids), progress)
        repeats = np.ones(len(codes), bool)
        repeats[np.unique(self._ids, return_index=True)[1]] = False
        codes[repeats & (codes == 0)] = code_of(LearnRefusal.ALREADY_LEARNED)
        if len(learners := self._ids[codes == 0]):
            world.send_many(Learn, len(learners), who=learners, skill=row)
            self._run_skill_systems()
        return build_outcomes(LearnRefusal, codes)

    def grant_tag(self, tag: str) -> None:
        """Give it a tag permanently, as learning does, but with no checks and at no cost."""
        self._read_progress("grant_tag")
        index = tag_index(self._context.content)
        index.names.row(as_tag_name(tag))
        tags = np.zeros(len(self._ids), dtype_of(TagSet))
        held = index.held_mask([tag])
        tags["words"] = held.words
        tags["is_wide"] = held.is_wide
        self._flush_pending(*ALL_COMMANDS)
        self._send(GrantPermanentTags, tags=tags)
        self._run_skill_systems()

    def _run_skill_systems(self) -> None:
        """Runs the skill systems now, except on a client, which waits for the server's result."""
        if not self._context.world.resource(Authority).predicting:
            _IMMEDIATE_SCHEDULE.flush(self._context.world)

    def _read_progress(self, member: str) -> NDArray[np.void]:
        self._require_feature("skills", member)
        self._require_character(member)
        return self._read(SkillProgress)

    def _find_refusals(self, skill: int, tags: NDArray[np.void], progress: NDArray[np.void]) -> NDArray[np.uint8]:
        codes = np.zeros(len(self._ids), np.uint8)
        find_learn_refusals(self._context.world.resource(SkillTable), skill, tags, progress, codes)
        return codes

    def _skills_with_refusal(self, reason: LearnRefusal, member: str) -> NDArray[np.void]:
        progress = self._read_progress(member)
        keys = self._context.content[SKILLS]
        tags = read_tags(self._context.world, self._ids)
        columns = {key: self._find_refusals(row, tags, progress) == code_of(reason) for row, key in enumerate(keys)}
        return build_structured_array(len(self._ids), columns)
