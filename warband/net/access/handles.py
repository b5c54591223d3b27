"""A client's handles: subclasses whose members keep to the `rules`, so that a server's own handles pay nothing."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import wraps
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.errors import EntityError, UsageError
from warband.net.access import rules
from warband.net.access.call_sender import CallSender
from warband.net.replication.replica import Replica
from warband.simulation.characters import AllMembers, Character, Crowd
from warband.simulation.context import Context
from warband.simulation.features.obstacles.handle import ObstacleHandle
from warband.simulation.simulation import Simulation

T = TypeVar("T")


@dataclass(eq=False, kw_only=True)
class ClientContext(Context):
    """The context of a client's handles."""

    replica: Replica
    calls: CallSender


class _ClientMembers(AllMembers):
    """Reads the observed components of proxies, which are in the view and not in the world."""

    __slots__ = ()
    _context: ClientContext

    def _existing_ids(self) -> NDArray[np.int64]:
        if (absent := ~self._context.world.is_alive(self._ids)).any():
            raise EntityError(
                f"This client is not told of character {self._ids[absent][0]}, which is out of its view or has been "
                "despawned. Check `exists` before using it."
            )
        return self._ids

    def _require_own(self, member: str) -> None:
        if (others := self._context.replica.is_proxy(self._existing_ids())).any():
            raise UsageError(
                f"A client is not told `{member}` of character {self._ids[others][0]}, which is not its own. "
                "Read it on the server."
            )

    def _has(self, component: type[object]) -> NDArray[np.bool_]:
        return super()._has(component) | self._context.replica.observed(self._ids, component)[0]

    def _read(self, component: type[object]) -> NDArray[np.void]:
        is_observed = self._context.replica.observed(self._ids, component)[0]
        return self._read_optional(component) if is_observed.any() else super()._read(component)

    def _read_optional(self, component: type[object]) -> NDArray[np.void]:
        rows = super()._read_optional(component)
        is_observed, observed = self._context.replica.observed(self._ids, component)
        rows[is_observed] = observed
        return rows

    def _zero_if_despawned(self, entities: NDArray[np.int64]) -> NDArray[np.int64]:
        """What a proxy refers to may be just out of view."""
        return np.where(self._context.replica.is_proxy(self._ids), entities, super()._zero_if_despawned(entities))


def _refuse(member: str) -> NoReturn:
    if member in rules.UNTOLD:
        raise UsageError(f"A client is not told `{member}`. {rules.REMEDIES.get(member, 'Read it on the server.')}")
    raise UsageError(f"A client may not use `{member}`. {rules.REMEDIES.get(member, 'Do that on the server.')}")


def _intercept(cls: type, name: str, run: Callable[..., object]) -> None:
    """Replace an inherited property or method with `run(self, *args, **kwargs)`."""
    original = getattr(cls, name)
    if callable(original):
        setattr(cls, name, wraps(original)(lambda *args, **kwargs: run(*args, **kwargs)))
    else:
        setattr(cls, name, property(run, getattr(original, "__set__", None), doc=original.__doc__))


def _refusing_all_but(allowed: Collection[str]) -> Callable[[type[T]], type[T]]:
    def refusal(name: str) -> Callable[..., NoReturn]:
        return lambda *_, **__: _refuse(name)

    def decorate(cls: type[T]) -> type[T]:
        for name in (each for each in dir(cls) if not each.startswith("_")):
            member = getattr(cls, name)
            if name not in allowed:
                _intercept(cls, name, refusal(name))
            elif isinstance(member, property) and member.fset:
                setattr(cls, name, member.setter(refusal(f"{name} = ...")))
        return cls

    return decorate


def _guard(cls: type, name: str) -> Callable[..., object]:
    """The client's version of a character's member that it may use, but not freely."""

    def run(self: _ClientMembers, /, *args: object, **kwargs: object) -> object:
        ids = self._existing_ids()
        if name in rules.READS_OF_OWN:
            self._require_own(name)
        elif name == "attribute" and kwargs.get("base"):
            self._require_own("attribute(base=True)")
        member = getattr(super(cls, self), name)
        if name in rules.CALLS and len(ids):
            return self._context.calls.call(name, ids, member, args, kwargs)
        if name in rules.CONTROLS and len(ids):
            return self._context.calls.control(name, ids, lambda: member(*args, **kwargs))
        return member(*args, **kwargs) if callable(member) else member

    return run


def _keeping_to_rules(cls: type[T]) -> type[T]:
    guarded = (*rules.CONTROLS, *rules.CALLS, *rules.READS_OF_OWN, "attribute")
    for name in guarded:
        _intercept(cls, name, _guard(cls, name))
    return _refusing_all_but({*guarded, *rules.READS_OF_ANYONE})(cls)


@_keeping_to_rules
class ClientCharacter(_ClientMembers, Character):
    """A character as a client has it."""

    __slots__ = ()

    def _as_crowd(self) -> Crowd:
        return ClientCrowd(self._context, self._ids)


@_keeping_to_rules
class ClientCrowd(_ClientMembers, Crowd):
    """Characters as a client has them."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return (ClientCrowd if isinstance(part, Crowd) else ClientCharacter)(self._context, part._ids)


@_refusing_all_but(rules.OBSTACLE_READS)
class ClientObstacle(ObstacleHandle):
    """An obstacle as a client has it."""

    __slots__ = ()


@_refusing_all_but(rules.SIMULATION_MEMBERS)
class ClientSimulation(Simulation):
    """The simulation that a client predicts with, as its host sees it."""

    def __init__(self, sim: Simulation, replica: Replica, calls: CallSender) -> None:
        vars(self).update(vars(sim))
        self._context = ClientContext(**vars(sim._context), replica=replica, calls=calls)

    def crowd(self, entities: ArrayLike | None = None) -> Crowd:
        try:
            return ClientCrowd(self._context, super().crowd(entities)._ids)
        except EntityError as error:
            raise EntityError(f"{error} Or it is out of view, so that this client is not told of it.") from None

    def obstacle(self, name_or_id: str | int) -> ObstacleHandle:
        return ClientObstacle(self._context, super().obstacle(name_or_id).id)

    def obstacles(self) -> list[ObstacleHandle]:
        return [ClientObstacle(self._context, each.id) for each in super().obstacles()]
