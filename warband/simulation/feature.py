"""Features: named bundles of systems, content and components. A simulation runs only those that are on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from warband.content import Content
from warband.content.schema import Declaration
from warband.ecs import System
from warband.simulation.context import Context, Spawn
from warband.simulation.sharing import Sharing


class Report:
    """An event whose numeric columns stand for names: `Report(Cue, tag=tag_names)` shows each tag as text."""

    def __init__(self, event: type[object], /, **names: Callable[[Content], Sequence[str]]) -> None:
        self.event = event
        self.names = names


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, eq=False)
class Feature:
    """A named bundle of systems, content and components, for `Simulation(features=...)`. Only the name is needed."""

    name: str
    _: KW_ONLY
    requires: Sequence[str] = ()
    """The names of features that must be on with this one."""
    systems: Mapping[str, Sequence[System]] = field(default_factory=dict)
    """By stage. They run after the stage's built-in systems, unless they say `before=`."""
    sections: Sequence[Declaration] = ()
    """The `Section`s, `Settings` and `Part`s that it adds to the content schema."""
    files: Sequence[str | PathLike[str]] = ()
    """Its own content, which the user's overrides."""
    joint_files: Mapping[tuple[str, ...], str | PathLike[str]] = field(default_factory=dict)
    """Content that is loaded only when these other features are on too, after every feature's own."""
    tables: Callable[[Context], Iterable[object]] = _nothing
    """Resources compiled from content. They are built again on a reload, so keep state elsewhere."""
    reloaded: Callable[[Context], object] = _nothing
    """Called once new tables are in place, to bring state that was derived from the old ones up to date."""
    loaded: Callable[[Context], object] = _nothing
    """Called once state has come from a file, to build any tables that are otherwise built as they are needed."""
    upgraded: Callable[[Context, Content], object] = _nothing
    """Called with a save's own content when it is opened with newer features or content, to renumber stored codes."""
    resources: Callable[[Context], Iterable[object]] = _nothing
    """Resources that are built once, after its tables."""
    started: Callable[[Context], object] = _nothing
    """Called once every feature's tables and resources are in place."""
    components: Callable[[Context, Spawn], Iterable[object]] = _nothing
    """What each new character of a batch gets. An error raised here refuses the batch, and changes nothing."""
    spawned: Callable[[Context, Spawn, NDArray[np.int64]], object] = _nothing
    """Called with the ids of a new batch, to write what differs from row to row."""
    despawning: Callable[[Context, NDArray[np.int64]], object] = _nothing
    """Called with the ids of characters just before their `despawn()`."""
    events: Mapping[str, type[object] | Report] = field(default_factory=dict)
    """The events that `Simulation.events` gives, by name."""
    sharing: Sharing = field(default_factory=Sharing)
    """Its replication and prediction settings."""
    prepare: Sequence[Callable[[], object]] = ()
    """Called at the start, to compile whatever its hooks and members call from Python."""
    validate: Callable[[Context], object] = _nothing
    """Raises `InvariantError` if its state is impossible. It may be slow."""
