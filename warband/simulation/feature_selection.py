"""Feature selection: which features are on, and the content and system order that follow."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike

from warband.content import Content
from warband.content.loading.cache import load_once
from warband.content.loading.layers import Source
from warband.content.loading.loader import load_content
from warband.content.schema import Declaration
from warband.ecs import System
from warband.errors import UsageError, did_you_mean
from warband.simulation.feature import Feature
from warband.simulation.features import ALWAYS_ON, IMPORTERS, OPTIONAL
from warband.systems.order import STAGES, TICK

FEATURES = tuple(feature.name for feature in OPTIONAL)
"""The names of the built-in features that can be left out."""

_BUILT_IN_FEATURES = {feature.name: feature for feature in (*ALWAYS_ON, *OPTIONAL)}


class CompleteSources(list[Source]):
    """Sources that begin with the features' own files, as those of a save do."""

    def __init__(self, sources: Iterable[Source], first_user_source: int) -> None:
        super().__init__(sources)
        self.first_user_source = first_user_source


def as_source_list(content: Source | Iterable[Source]) -> list[Source]:
    if isinstance(content, CompleteSources):
        return content
    if isinstance(content, str | PathLike | Mapping) or not isinstance(content, Iterable):
        return [content]
    return list(content)


def select_features(wanted: Iterable[str | Feature] | None) -> tuple[Feature, ...]:
    """The features that are on: the built-in ones in their own order, then the user's as they were given."""
    if isinstance(wanted, str | Feature):
        wanted = [wanted]
    chosen = dict.fromkeys([*ALWAYS_ON, *(OPTIONAL if wanted is None else map(as_feature, wanted))])
    built_in = [feature for feature in _BUILT_IN_FEATURES.values() if feature in chosen]
    features = tuple(dict.fromkeys([*built_in, *chosen]))
    names = [feature.name for feature in features]
    for feature in features:
        if names.count(feature.name) > 1:
            raise UsageError(f"Two features are named {feature.name!r}. Rename one.")
        if missing := [name for name in feature.requires if name not in names]:
            raise UsageError(f"The feature {feature.name!r} needs {missing[0]!r}. Add it to `features`.")
    return features


def schema_of(features: Iterable[Feature]) -> list[Declaration]:
    return list(dict.fromkeys(declared for feature in features for declared in feature.sections))


def feature_files(features: Sequence[Feature]) -> list[Source]:
    """The features' own content."""
    files: list[Source] = [file for feature in features for file in feature.files]
    on = {feature.name for feature in features}
    return files + [file for each in features for others, file in each.joint_files.items() if on.issuperset(others)]


def load_feature_content(features: Sequence[Feature], sources: Iterable[Source]) -> Content:
    """The features' own content, with the user's merged over it."""
    if not isinstance(sources, CompleteSources):
        files = feature_files(features)
        sources = CompleteSources([*files, *sources], len(files))
    off = [feature for feature in OPTIONAL if feature not in features]
    schema = tuple(schema_of(features)), tuple(schema_of(off))
    content = load_once(
        sources, (schema, sources.first_user_source), partial(load_content, sources, *schema, IMPORTERS)
    )
    content._first_user_document = sources.first_user_source
    return content


def build_stages(features: Sequence[Feature]) -> dict[str, list[System]]:
    """Each stage's systems: the built-in ones in the order of the tick, then the user's."""
    stages: dict[str, list[System]] = {stage: [] for stage in STAGES}
    for feature in features:
        for stage, systems in feature.systems.items():
            stages[as_stage(stage)].extend(systems)
    for stage, systems in stages.items():
        built_in = [system for _, system in TICK[stage] if system in systems]
        stages[stage] = list(dict.fromkeys([*built_in, *systems]))
    return stages


def as_stage(stage: str) -> str:
    if stage not in STAGES:
        raise UsageError(f"Unknown stage: {stage!r}. {did_you_mean(str(stage), STAGES)}")
    return stage


def as_feature(feature: str | Feature) -> Feature:
    if isinstance(feature, Feature):
        return feature
    if not isinstance(feature, str) or feature not in _BUILT_IN_FEATURES:
        raise UsageError(f"Unknown feature: {feature!r}. {did_you_mean(str(feature), FEATURES)}")
    return _BUILT_IN_FEATURES[feature]
