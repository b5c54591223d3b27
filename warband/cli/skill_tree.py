"""The skill tree as an image: a band for each category, and each skill to the right of its prerequisites."""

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
    positions, headings = lay_out(skills)
    width = max(max(x for x, _ in positions.values()) + CARD_SIZE[0] + MARGIN, 620)
    height = max(y for _, y in positions.values()) + CARD_SIZE[1] + HEADING_HEIGHT + MARGIN
    if width * height > MAX_PIXELS:
        raise LimitError(f"The picture would be {width:,} by {height:,} pixels. Draw a part of the tree at a time.")
    image = Image.new("RGB", (width, height), _BACKGROUND)
    draw = ImageDraw.Draw(image)
    for category, top in headings.items():
        draw.text((MARGIN, top + 6), category.value, _COLOURS[category][0], ImageFont.load_default(22))
    for key, skill in skills.items():
        starts = sorted({positions[each] for each in skill.previous}, key=lambda position: (position[1], -position[0]))
        for number, start in enumerate(starts, 1):
            _draw_link(
                draw, start, positions[key], number / (len(starts) + 1), not skill.needs_each and len(starts) > 1
            )
    for key, skill in skills.items():
        _draw_card(draw, positions[key], key, skill)
    legend = "Solid lines: each of the earlier skills is needed.   Dashed lines: any one will do."
    draw.text((MARGIN, height - MARGIN - 14), legend, _FAINT, ImageFont.load_default(14))
    try:
        image.save(path, "PNG")
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}. Give another --out.") from None


def _draw_link(
    draw: ImageDraw.ImageDraw, start: CardPosition, end: CardPosition, fraction: float, dashed: bool
) -> None:
    """Draw a prerequisite's edge. One that skips a column runs between two rows, so it passes behind no card."""
    first = (start[0] + CARD_SIZE[0], start[1] + CARD_SIZE[1] / 2)
    last = (end[0], end[1] + CARD_SIZE[1] * fraction)
    if last[0] - first[0] == GAP[0]:
        points = _curve(first, last)
    else:
        gutter = end[1] + (CARD_SIZE[1] + GAP[1] / 2 if start[1] >= end[1] else -GAP[1] / 2)
        run = [(float(x), gutter) for x in range(first[0] + GAP[0], last[0] - GAP[0], 3)]
        points = [*_curve(first, run[0]), *run, *_curve(run[-1], last)]
    for i in range(0, len(points) - 1, 4) if dashed else [0]:
        draw.line(points[i : i + 3] if dashed else points, _LINE, 2)


def _curve(start: tuple[float, float], end: tuple[float, float]) -> list[tuple[float, float]]:
    """Points about 3 pixels apart along a smoothstep curve."""
    across, down = end[0] - start[0], end[1] - start[1]
    steps = int(max(abs(across), abs(down)) / 3) + 1
    fractions = (step / steps for step in range(steps + 1))
    return [
        (start[0] + across * fraction, start[1] + down * fraction * fraction * (3 - 2 * fraction))
        for fraction in fractions
    ]


def _draw_card(draw: ImageDraw.ImageDraw, position: CardPosition, key: str, skill: Skill) -> None:
    x, y = position
    edge, fill = _COLOURS[skill.category]
    draw.rounded_rectangle((x, y, x + CARD_SIZE[0], y + CARD_SIZE[1]), 8, fill, edge, 2)
    change = {"Plus": "{:+g}", "Multiply": "x{:g}", "Percent": "{:+g}%"}[skill.rule].format(skill.value or 0)
    lines = (
        (skill.name if skill.name and skill.name.isascii() else key, 16, _TEXT, 6),  # the font has few other letters
        (f"level {skill.level}, {skill.points} point{'' if skill.points == 1 else 's'}", 13, edge, 27),
        (f"{skill.stat} {change}" if skill.stat else skill.description, 13, _FAINT, 44),
    )
    for text, size, colour, down in lines:
        font = ImageFont.load_default(size)
        shown = kept = " ".join(text.split())[:100]
        while font.getlength(shown) > CARD_SIZE[0] - 20:
            kept = kept[:-1]
            shown = kept.rstrip() + "..."
        draw.text((x + 10, y + down), shown, colour, font)
