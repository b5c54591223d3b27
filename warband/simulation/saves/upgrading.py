"""Upgrading: bringing saved state up to features and content that are newer than it.

Every entry of a section keeps its row, so codes that a game has stored stay good. What is numbered in other ways, such
as tags, is renumbered by the `upgraded` hook of the feature that stores it.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.content import KINDS, Content
from warband.content.documents import Node, Problems
from warband.content.loading.layers import Source, merge_sources
from warband.ecs.declarations import require_instance_layout
from warband.errors import SaveError
from warband.simulation.context import Spawn
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import CompleteSources, feature_files
from warband.simulation.features import IMPORTERS
from warband.simulation.saves.container import as_json
from warband.simulation.saves.setup import document_to_json
from warband.simulation.simulation import Simulation


def is_layered_already(content: list[Source], saved: CompleteSources) -> bool:
    """Whether a save ends with this very content, as when a game gives its files to every `load`."""
    problems = Problems()
    documents = merge_sources(content, problems, IMPORTERS)[1]
    problems.raise_if_any()
    last: list[Any] = saved[max(len(saved) - len(documents), saved.first_user_source) :]
    return [as_json(document_to_json(each)) for each in documents] == [as_json(document_to_json(each)) for each in last]


def upgraded_sources(
    old: Content, old_features: Sequence[Feature], features: Sequence[Feature], content: list[Source]
) -> CompleteSources:
    """The new features' files go under the user's saved ones, and the new content over all."""
    rows = Node.from_value(
        {name: {entry: {} for entry in entries} for name, entries in old.sections().items()}, "its content"
    )
    old_files = feature_files(old_features)
    of_features = [
        rows,
        *old._documents[: old._first_user_document],
        *(file for file in feature_files(features) if file not in old_files),
    ]
    return CompleteSources(
        [*of_features, *old._documents[old._first_user_document :], *content], first_user_source=len(of_features)
    )


def upgrade(sim: Simulation, old: Content, old_features: Sequence[Feature]) -> None:
    context = sim._context
    new_features = [each for each in sim._features if each not in old_features]
    for section, entries in old.sections().items():
        if gone := [name for name in entries if name not in sim.content.sections()[section]]:
            raise SaveError(f"The new content takes away [{section}.{gone[0]}], which the save may use. Leave it in.")
    batches = [(ids, spawn, _original_components(sim, old, old_features, spawn)) for ids, spawn in _spawn_batches(sim)]
    for feature in old_features:
        feature.upgraded(context, old)
    for ids, spawn, given in batches:
        for component in context.components_for(spawn):
            cls = _class_of(component)
            if cls not in given:
                sim.world.add(ids[~sim.world.has(ids, cls)], component)
        for feature in new_features:
            feature.spawned(context, spawn, ids)
    sim._start_features(new_features, is_loaded=True)
    for hook in (*(each.loaded for each in sim._features), *(each.reloaded for each in old_features)):
        hook(context)


def _spawn_batches(sim: Simulation) -> Iterator[tuple[NDArray[np.int64], Spawn]]:
    """The characters by kind and brain, each as if it were being spawned where it is."""
    everyone = sim.crowd()
    kinds = sim.content[KINDS]
    kind_names = everyone.kind
    brains = everyone.brain
    for kind in np.unique(kind_names).tolist():
        for brain in np.unique(brains[kind_names == kind]).tolist():
            crowd = everyone[(kind_names == kind) & (brains == brain)]
            yaws = crowd.yaw.astype(np.float64)
            yield crowd.id, Spawn(kinds[kind], kinds.row(kind), brain or None, crowd.position, yaws, crowd.team)


def _original_components(sim: Simulation, old: Content, old_features: Sequence[Feature], spawn: Spawn) -> set[type]:
    """The components that such a character was spawned with. One that the game has removed since is not given back."""
    context = sim._context
    new = sim.content
    context.content = old
    try:
        old_spawn = dataclasses.replace(spawn, kind=old[KINDS][old[KINDS].names[spawn.kind_row]])
        return {_class_of(each) for feature in old_features for each in feature.components(context, old_spawn)}
    finally:
        context.content = new


def _class_of(component: object) -> type:
    return require_instance_layout(component, "component").cls
