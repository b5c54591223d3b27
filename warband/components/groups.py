"""The members of a scenario's groups. A scenario with a script has them in `ScriptState` instead."""

from warband.ecs import EMPTY, Entity, Span, i32, resource, u8


@resource
class Groups:
    """It is set once, as the scenario starts, so it costs a tick or a snapshot nothing."""

    names: Span[u8] = EMPTY  # a list, in JSON
    first_members: Span[i32] = EMPTY  # where each group begins, and where the last one ends
    members: Span[Entity] = EMPTY
