"""The effects feature: tags, attributes, gameplay effects, damage and death."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from warband.components.attributes import ALL_ATTRIBUTE_BITS, Attribute, AttributeChanged, Attributes, MoreAttributes
from warband.components.body import Body
from warband.components.effects import NO_ROW, Cue, EffectList, EffectPool
from warband.components.life import Damaged, Hit, Kill
from warband.components.tags import MoreTags, TagChanged, Tags
from warband.content.attributes import ATTRIBUTES, DAMAGE_TYPES
from warband.content.effects.schema import EFFECTS
from warband.content.loading.files import builtin_file
from warband.content.tags import TAGS, tag_names
from warband.errors import InvariantError
from warband.simulation.context import Context
from warband.simulation.feature import Feature, Report
from warband.simulation.features.effects.upgrade import upgrade_effects
from warband.simulation.sharing import Chain, Sharing
from warband.systems.order import systems_of


def _reloaded(context: Context) -> None:
    """Marks every attribute for aggregation on the next tick, so that active modifiers take their new numbers."""
    for _, lists in context.world.query(EffectList):
        lists["due"] = np.minimum(lists["due"], context.world.tick / context.tick_rate)
        lists["stale_attributes"] = ALL_ATTRIBUTE_BITS


def _linked_rows(rows: NDArray[np.void], row: int) -> Iterator[int]:
    for _ in range(len(rows) + 1):
        if row == NO_ROW:
            return
        yield row
        row = rows["next"][row]
    raise InvariantError("A list of active effects has a cycle.")


def _validate_pool(context: Context) -> None:
    world = context.world
    pool = world.resource(EffectPool)
    rows = np.asarray(pool.rows)
    reached = np.zeros(len(rows), dtype=bool)
    starts: list[tuple[int, int, float]] = []
    for ids, lists in world.query(EffectList):
        busy = lists["head"] != NO_ROW
        starts += zip(ids[busy], lists["head"][busy], lists["due"][busy], strict=True)
    for owner, first, due in starts:
        for row in _linked_rows(rows, first):
            if rows["owner"][row] != owner or rows["ended"][row] or rows["ends_at"][row] < due:
                raise InvariantError(
                    f"Row {row} of the effect pool is out of place in the effect list of entity {owner}."
                )
            reached[row] = True
    unreached = rows["owner"][~reached]
    if (unreached == 0).sum() != pool.free_count or np.asarray(world.is_alive(unreached)).any():
        raise InvariantError("A row of the effect pool is neither free nor in its owner's effect list.")


def _validate(context: Context) -> None:
    _validate_pool(context)
    for ids, first, more, bodies in context.world.query(Attributes, MoreAttributes | None, Body):
        current = first["current"] if more is None else np.hstack([first["current"], more["current"]])
        wrong = ~np.isfinite(current).all(axis=1) | (~bodies["alive"] & (current[:, Attribute.HEALTH] > 0))
        if wrong.any():
            raise InvariantError(f"Entity {ids[wrong][0]} has an attribute that is not finite, or is dead with health.")


EFFECTS_FEATURE = Feature(
    "effects",
    systems=systems_of("effects"),
    sections=[TAGS, ATTRIBUTES, DAMAGE_TYPES, EFFECTS],
    files=[builtin_file("effects/effects.toml")],
    events={
        "hit": Hit,
        "damaged": Report(Damaged, damage_type=lambda content: content[DAMAGE_TYPES].names),
        "kill": Kill,
        "cue": Report(Cue, tag=lambda content: content.terms("cues"), socket=lambda content: content.terms("sockets")),
        "tag_changed": Report(TagChanged, tag=tag_names),
        "attribute_changed": Report(AttributeChanged, attribute=lambda content: content[ATTRIBUTES].names),
    },
    reloaded=_reloaded,
    upgraded=upgrade_effects,
    validate=_validate,
    sharing=Sharing(
        shown={Attributes: ["current"], MoreAttributes: ["current"], Tags: (), MoreTags: ()},
        chains=[Chain(EffectPool, "rows", EffectList, "head", "next")],
        predicted=[Cue],
        private=[TagChanged, AttributeChanged],
    ),
)
