"""The skill tree's layout: a band for each category, and each skill to the right of its prerequisites."""

from collections.abc import Mapping

from warband.content.skills.schema import Skill, SkillCategory, sort_by_prerequisites

CARD_SIZE = (250, 66)  # pixels
GAP = (70, 12)
MARGIN = 24
HEADING_HEIGHT = 40

CardPosition = tuple[int, int]  # of a card's top left corner


def lay_out(skills: Mapping[str, Skill]) -> tuple[dict[str, CardPosition], dict[SkillCategory, int]]:
    """Where each skill's card is, and how far down each category's heading is."""
    depths: dict[str, int] = {}
    for key in sort_by_prerequisites(skills):
        depths[key] = max((depths[each] + 1 for each in skills[key].previous), default=0)
    positions = {}
    headings = {}
    top = MARGIN
    for category in SkillCategory:
        rows = _assign_rows({key: skill for key, skill in skills.items() if skill.category == category}, depths)
        if rows:
            headings[category] = top
            top += HEADING_HEIGHT
            for key, row in rows.items():
                positions[key] = MARGIN + depths[key] * (CARD_SIZE[0] + GAP[0]), top + row * (CARD_SIZE[1] + GAP[1])
            top += (max(rows.values()) + 1) * (CARD_SIZE[1] + GAP[1]) + GAP[1]
    return positions, headings


def _assign_rows(band: Mapping[str, Skill], depths: Mapping[str, int]) -> dict[str, int]:
    """Each skill's row. Its parent is its deepest prerequisite, whose row the first child shares."""
    children: dict[str | None, list[str]] = {key: [] for key in (None, *band)}
    for key, skill in band.items():
        parent = max((each for each in skill.previous if each in band), key=depths.__getitem__, default=None)
        children[parent].append(key)
    rows = {}
    row = 0
    stack = children[None][::-1]
    while stack:
        key = stack.pop()
        rows[key] = row
        if not children[key]:
            row += 1
        stack += children[key][::-1]
    return rows
