"""Character members for gaining experience and learning skills. Each acts at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.network import Authority
from warband.components.skills import GainExperience, Keep, Learn, LearnRefusal, Progress
from warband.components.tags import TagSet
from warband.content.skills import SKILLS
from warband.content.skills_table import SkillTable, refusals
from warband.content.tags import dotted, tag_index
from warband.ecs import Schedule, code_of, dtype_of
from warband.simulation import arguments
from warband.simulation.commands import ALL
from warband.simulation.members.base import query, reading
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.outcomes import Records, by_name, names_in, outcome_of, outcomes
from warband.simulation.sheets import read_tags
from warband.systems.effects.skills import gain_levels, keep_tags, learn_skills, make_room_for_tags

_IMMEDIATE = Schedule(gain_levels, make_room_for_tags, keep_tags, learn_skills)


class SkillMembers(EffectMembers):
    __slots__ = ()

    @reading(int)
    def experience(self) -> NDArray[np.int64]:
        return self._progress("experience")["experience"].astype(np.int64)

    @reading(int)
    def level(self) -> NDArray[np.int64]:
        return self._progress("level")["level"].astype(np.int64)

    @reading(int)
    def skill_points(self) -> NDArray[np.int64]:
        """Those that are yet to be spent."""
        return self._progress("skill_points")["points"].astype(np.int64)

    @reading(names_in)
    def skills(self) -> NDArray[np.void]:
        """The keys of the skills whose tags it holds. A crowd gives records, with a true or false for each skill."""
        return self._skills_refused_as(LearnRefusal.ALREADY_LEARNED, "skills")

    @query(names_in)
    def learnable(self) -> NDArray[np.void]:
        """The keys of the skills that `learn` would take now. A crowd gives records, as `skills` does."""
        return self._skills_refused_as(LearnRefusal.NONE, "learnable")

    def grant_xp(self, amount: ArrayLike) -> None:
        """Add experience, with the levels and points that it brings."""
        amounts = arguments.counts(amount, "amount", len(self._ids))
        self._progress("grant_xp")
        self._follow(*ALL)
        self._send(GainExperience, amount=amounts)
        self._commit()

    @query(outcome_of(LearnRefusal))
    def learn(self, skill: str) -> Records:
        """Spend points on a skill, given its key or its tag. The outcome has `ok` and `reason`."""
        progress = self._progress("learn")
        world = self._context.world
        skills = self._context.content[SKILLS]
        tagged = (key for key, each in skills.items() if each.tag == skill)
        row = skills.row(skill if skill in skills else next(tagged, skill))
        self._follow(*ALL)
        codes = self._refusals(row, read_tags(self._context.world, self._ids), progress)
        repeats = np.ones(len(codes), bool)
        repeats[np.unique(self._ids, return_index=True)[1]] = False
        codes[repeats & (codes == 0)] = code_of(LearnRefusal.ALREADY_LEARNED)
        if len(learners := self._ids[codes == 0]):
            world.send_many(Learn, len(learners), who=learners, skill=row)
            self._commit()
        return outcomes(LearnRefusal, codes)

    def grant_tag(self, tag: str) -> None:
        """Give it a tag permanently, as learning does, but with no checks and at no cost."""
        self._progress("grant_tag")
        index = tag_index(self._context.content)
        index.names.row(dotted(tag))
        tags = np.zeros(len(self._ids), dtype_of(TagSet))
        held = index.holding([tag])
        tags["words"] = held.words
        tags["is_wide"] = held.is_wide
        self._follow(*ALL)
        self._send(Keep, tags=tags)
        self._commit()

    def _commit(self) -> None:
        """Runs the skill systems now, except on a client, which waits for the server's result."""
        if not self._context.world.resource(Authority).predicting:
            _IMMEDIATE.flush(self._context.world)

    def _progress(self, member: str) -> NDArray[np.void]:
        self._require("skills", member)
        self._require_character(member)
        return self._read(Progress)

    def _refusals(self, skill: int, tags: NDArray[np.void], progress: NDArray[np.void]) -> NDArray[np.uint8]:
        codes = np.zeros(len(self._ids), np.uint8)
        refusals(self._context.world.resource(SkillTable), skill, tags, progress, codes)
        return codes

    def _skills_refused_as(self, reason: LearnRefusal, member: str) -> NDArray[np.void]:
        progress = self._progress(member)
        keys = self._context.content[SKILLS]
        tags = read_tags(self._context.world, self._ids)
        columns = {key: self._refusals(row, tags, progress) == code_of(reason) for row, key in enumerate(keys)}
        return by_name(len(self._ids), columns)
