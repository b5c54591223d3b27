"""The core feature: kinds, and for each character a transform, a body and an intent."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body, Transform
from warband.components.groups import Groups
from warband.components.intent import Intent
from warband.components.life import Summoned
from warband.content import KINDS, Content, action_names
from warband.content.loading.files import builtin_file
from warband.errors import InvariantError
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.renumbering import Renumbering, stored_records
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of


def _components(context: Context, spawn: Spawn) -> list[object]:
    kind = spawn.kind
    return [Transform(), Body(kind.radius, kind.height, kind=spawn.kind_row, blocking=kind.blocking), Intent()]


def _spawned(context: Context, spawn: Spawn, ids: NDArray[np.int64]) -> None:
    context.world.write(ids, Transform, position=spawn.positions, yaw=spawn.yaws)
    context.world.write(ids, Body, team=spawn.teams)
    context.world.write(ids, Intent, yaw=spawn.yaws)


def _upgraded(context: Context, old: Content) -> None:
    actions = Renumbering(action_names(old), action_names(context.content), "action")
    for intents in stored_records(context.world, Intent):
        actions.remap_bits(intents["pressed"][:, None])
        actions.remap_bits(intents["held"][:, None])
    for row, (name, before) in enumerate(old[KINDS].items()):
        kind = context.content[KINDS][name]
        for bodies in stored_records(context.world, Body):
            for size in ("radius", "height"):
                as_spawned = (bodies["kind"] == row) & (bodies[size] == np.float32(getattr(before, size)))
                bodies[size][as_spawned] = getattr(kind, size)


def _validate(context: Context) -> None:
    for ids, transform in context.world.query(Transform):
        finite = np.isfinite(transform["position"]).all(axis=1) & np.isfinite(transform["yaw"])
        if not finite.all():
            raise InvariantError(f"The position or yaw of entity {ids[~finite][0]} is not finite.")


CORE_FEATURE = Feature(
    "core",
    systems=systems_of("core"),
    sections=[KINDS],
    files=[builtin_file("core/core.toml")],
    resources=lambda _: [Groups()],
    components=_components,
    spawned=_spawned,
    upgraded=_upgraded,
    events={"summoned": Summoned},
    validate=_validate,
    sharing=Sharing(shown={Body: ()}, unjudged=[Intent]),
)
