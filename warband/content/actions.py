"""Input actions: the buttons of an `Intent`. Content adds one by naming it as the input of an ability."""

from collections.abc import Iterable
from typing import Annotated

from warband.components.intent import MAX_ACTIONS, Action
from warband.content.references import Term
from warband.content.schema import Content, Names, cached_per_content
from warband.errors import ContentError

ActionName = Annotated[str, Term("actions")]


@cached_per_content
def action_names(content: Content) -> Names:
    """Every action, in the order of its bit in `Intent.pressed`."""
    names = Names("action", [*(action.name.lower() for action in Action), *content.terms("actions")])
    if len(names) > MAX_ACTIONS:
        raise ContentError(
            f"The content names {len(names)} actions, and the limit is {MAX_ACTIONS}. "
            f"Let {names[MAX_ACTIONS]!r} and those after it share the inputs of others."
        )
    return names


def action_bits(content: Content, actions: Iterable[str]) -> int:
    """The bit mask of these actions, as `Intent` holds it."""
    return sum({1 << action_names(content).row(action) for action in actions})
