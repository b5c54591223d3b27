"""The skill tree as a picture: a band for each category, and each skill to the right of those that lead to it."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from warband.content.skills.schema import Skill, SkillCategory
from warband.errors import LimitError, UsageError
from warband.viewer.skill_tree_layout import CARD_SIZE, GAP, HEADING_HEIGHT, MARGIN, CardPosition, lay_out

MAX_PIXELS = 80_000_000

_BACKGROUND, _TEXT, _FAINT, _LINE = "#ffffff", "#1d2430", "#566070", "#7b8494"
_COLOURS = {
    SkillCategory.PLAYER: ("#2f6fb5", "#e9f1fb"),
    SkillCategory.MELEE: ("#b5442f", "#fbece9"),
    SkillCategory.FIRE_WEAPON: ("#a8720d", "#fcf3df"),
    SkillCategory.CRAFT: ("#2f8a57", "#e8f6ee"),
}


def draw_skill_tree(skills: Mapping[str, Skill], path: Path) -> None:
    if not skills:
        raise UsageError("There are no skills to draw. Give a table that has some.")
    places, headings = lay_out(skills)
    width = max(max(x for x, _ in places.values()) + CARD_SIZE[0] + MARGIN, 620)
    height = max(y for _, y in places.values()) + CARD_SIZE[1] + HEADING_HEIGHT + MARGIN
    if width * height > MAX_PIXELS:
        raise LimitError(f"The picture would be {width:,} by {height:,} pixels. Draw a part of the tree at a time.")
    image = Image.new("RGB", (width, height), _BACKGROUND)
    pen = ImageDraw.Draw(image)
    for category, top in headings.items():
        pen.text((MARGIN, top + 6), category.value, _COLOURS[category][0], ImageFont.load_default(22))
    for key, skill in skills.items():
        starts = sorted({places[each] for each in skill.previous}, key=lambda place: (place[1], -place[0]))
        for number, start in enumerate(starts, 1):
            _draw_link(pen, start, places[key], number / (len(starts) + 1), not skill.needs_each and len(starts) > 1)
    for key, skill in skills.items():
        _draw_card(pen, places[key], key, skill)
    legend = "Solid lines: each of the earlier skills is needed.   Dashed lines: any one will do."
    pen.text((MARGIN, height - MARGIN - 14), legend, _FAINT, ImageFont.load_default(14))
    try:
        image.save(path, "PNG")
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}. Give another --out.") from None


def _draw_link(pen: ImageDraw.ImageDraw, start: CardPosition, end: CardPosition, share: float, dashed: bool) -> None:
    """One that skips a column runs along the gap under a row, so that it never passes behind a card."""
    first, last = (start[0] + CARD_SIZE[0], start[1] + CARD_SIZE[1] / 2), (end[0], end[1] + CARD_SIZE[1] * share)
    if last[0] - first[0] == GAP[0]:
        points = _curve(first, last)
    else:
        gutter = end[1] + (CARD_SIZE[1] + GAP[1] / 2 if start[1] >= end[1] else -GAP[1] / 2)
        run = [(float(x), gutter) for x in range(first[0] + GAP[0], last[0] - GAP[0], 3)]
        points = [*_curve(first, run[0]), *run, *_curve(run[-1], last)]
    for at in range(0, len(points) - 1, 4) if dashed else [0]:
        pen.line(points[at : at + 3] if dashed else points, _LINE, 2)


def _curve(start: tuple[float, float], end: tuple[float, float]) -> list[tuple[float, float]]:
    across, down = end[0] - start[0], end[1] - start[1]
    steps = int(max(abs(across), abs(down)) / 3) + 1
    shares = (step / steps for step in range(steps + 1))
    return [(start[0] + across * share, start[1] + down * share * share * (3 - 2 * share)) for share in shares]


def _draw_card(pen: ImageDraw.ImageDraw, place: CardPosition, key: str, skill: Skill) -> None:
    (x, y), (edge, fill) = place, _COLOURS[skill.category]
    pen.rounded_rectangle((x, y, x + CARD_SIZE[0], y + CARD_SIZE[1]), 8, fill, edge, 2)
    change = {"Plus": "{:+g}", "Multiply": "x{:g}", "Percent": "{:+g}%"}[skill.rule].format(skill.value or 0)
    lines = (
        (skill.name if skill.name and skill.name.isascii() else key, 16, _TEXT, 6),  # the font has few other letters
        (f"level {skill.level}, {skill.points} point{'' if skill.points == 1 else 's'}", 13, edge, 27),
        (f"{skill.stat} {change}" if skill.stat else skill.description, 13, _FAINT, 44),
    )
    for text, size, colour, down in lines:
        font = ImageFont.load_default(size)
        shown = whole = " ".join(text.split())[:100]
        while font.getlength(shown) > CARD_SIZE[0] - 20:
            whole = whole[:-1]
            shown = whole.rstrip() + "..."
        pen.text((x + 10, y + down), shown, colour, font)
