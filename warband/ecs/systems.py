"""A system is a function whose annotations say which entities it runs for, and what it may read and write."""

import functools
import inspect
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any, TypeVar, overload

from warband.ecs.change_detection import Added, Changed, ChangeDetector, Removed, detector_of, new_detector
from warband.ecs.declarations import ORDINAL
from warband.ecs.parameters import Lookup, Reader
from warband.ecs.signatures import PARAMETER_KINDS, Parameter, parameter_of
from warband.errors import DefinitionError, did_you_mean
from warband.kernel.annotations import role_of
from warband.kernel.faults import format_source_line
from warband.kernel.helpers import as_helper

T = TypeVar("T")


class Driver(StrEnum):
    """What a system is called for."""

    ENTITIES = "entities"
    EVENTS = "events"
    CHANGES = "changes"  # the entities that a change detector reports
    TICK = "tick"


class System:
    """What `@system` returns. Calling it runs the function as plain Python."""

    def __init__(
        self,
        function: Callable[..., object],
        without: Iterable[type] = (),
        having: Iterable[type] = (),
        every: int = 1,
        before: Iterable["System | str"] = (),
        after: Iterable["System | str"] = (),
        when: Callable[..., bool] | None = None,
        added: type | None = None,
        changed: type | None = None,
        removed: type | None = None,
        spread: bool = False,
    ) -> None:
        self._function = function
        self._helper = as_helper(function)
        self.name = self._helper.name
        functools.update_wrapper(self, function, updated=())
        self._without = self._checked_list("without", without)
        self._having = self._checked_list("having", having)
        self._before = self._checked_list("before", before)
        self._after = self._checked_list("after", after)
        self._every = every
        if type(every) is not int or not 1 <= every < 2**31:
            raise self._definition_error(f"every={every!r} is no number of ticks. Give a whole number, 1 or more.")
        self._spread = spread
        if type(spread) is not bool:
            raise self._definition_error(f"spread={spread!r:.60} is not True or False. Give the period as every=.")
        self._condition = None if when is None else System(when)
        self._change_filter = self._new_change_filter({Added: added, Changed: changed, Removed: removed})

    def __call__(self, *arguments: object, **keywords: object) -> None:
        self._function(*arguments, **keywords)

    def __reduce__(self) -> str:
        """It is pickled and copied by name, as a function is."""
        return self._function.__qualname__

    def __repr__(self) -> str:
        return f"<system {self.name}>"

    @functools.cached_property
    def _parameters(self) -> tuple[Parameter, ...]:
        """Its parameters. They are read when it is first scheduled, so annotations may name later classes."""
        hints = self._helper.hints
        parameters = []
        for name, declared in self._helper.signature.parameters.items():
            if name not in hints or declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD):
                raise self._definition_error(
                    f"The parameter {name!r} has no annotation. Annotate it as {PARAMETER_KINDS}."
                )
            try:
                parameters.append(parameter_of(hints[name]))
            except DefinitionError as error:
                raise self._definition_error(f"The parameter {name!r} cannot be supplied. {error}") from None
        self._check_parameters(parameters)
        return tuple(parameters)

    @functools.cached_property
    def _flat_parameters(self) -> tuple[Parameter, ...]:
        """Its parameters, each bundle followed by its parts."""
        return tuple(part for each in self._parameters for part in each.flattened())

    @functools.cached_property
    def _driver(self) -> Driver:
        kinds = [each.kind for each in self._parameters]
        if "event" in kinds:
            return Driver.EVENTS
        if self._change_filter:
            return Driver.CHANGES
        return Driver.ENTITIES if "component" in kinds or "entity" in kinds or self._having else Driver.TICK

    @functools.cached_property
    def _detector_systems(self) -> tuple["System", ...]:
        """The systems that run just before it, to send the events of its change detectors."""
        events = [each.data_layout for each in self._flat_parameters if each.kind in ("event", Reader)]
        detectors = dict.fromkeys([self._change_filter, *(detector_of(each.cls) for each in events)])
        return tuple(System(function) for detector in detectors if detector for function in detector.functions)

    @functools.cached_property
    def _writes_only_its_row(self) -> bool:
        """Whether its rows can be run in any order, and so on many threads and with SIMD."""
        parameters = self._flat_parameters
        written = {each.layout for each in parameters if each.kind == "component" and each.is_mutable}
        for each in parameters:
            if each.kind == "resource" and each.is_mutable:
                return False
            if each.kind is Lookup and (each.is_mutable or each.data_layout in written):
                return False
        return True

    def _check_parameters(self, parameters: list[Parameter]) -> None:
        rows = [each for each in parameters if each.is_per_row]
        if any(each.kind == "event" for each in parameters[1:]):
            raise self._definition_error("Only the first parameter can be an event. For more events, take a Reader[E].")
        if (
            parameters
            and parameters[0].kind == "event"
            and (len(rows) > 1 or self._without or self._having or self._change_filter)
        ):
            raise self._definition_error(
                "It runs for each event, so it has no entity of its own. Take a Lookup[T] instead."
            )
        if any(each.is_span for each in rows) and not all(each.is_span or each.kind == ORDINAL for each in rows):
            raise self._definition_error("It takes both single rows and spans of them. Make all spans, or none.")
        if self._condition and self._condition._driver != Driver.TICK:
            raise self._definition_error(
                f"Its condition {self._condition.name} is evaluated once a tick. Give it only resources."
            )
        if self._without and not rows and not self._having and not self._change_filter:
            raise self._definition_error("It has `without`, but runs for no entity. Take a component or an Entity.")
        if self._spread and (self._change_filter or not (rows or self._having) or (rows and rows[0].kind == "event")):
            raise self._definition_error(
                "It has `spread`, which shares entities among ticks, but runs for events, changes or the tick. "
                "Leave that out."
            )
        components = [each.layout.cls for each in rows if each.kind == "component"]
        for cls in (*components, *self._having):
            if components.count(cls) > 1:
                raise self._definition_error(f"It takes {cls.__name__} twice. Take it once, with Mut if it writes.")
            if cls in self._without:
                raise self._definition_error(f"It both asks for {cls.__name__} and excludes it. Drop one of the two.")

    def _new_change_filter(self, options: dict[type, type | None]) -> ChangeDetector | None:
        given = [(kind, cls) for kind, cls in options.items() if cls is not None]
        if len(given) > 1 or any(role_of(cls) != "component" for _, cls in given):
            raise self._definition_error(
                "It can have one of added=, changed= and removed=. Give that one component class."
            )
        for kind, cls in given:
            name = f"{kind.__name__}[{cls.__name__}] for {self.name}"
            return new_detector(kind, cls, self._function.__module__, name)
        return None

    def _checked_list(self, option: str, values: Iterable[T]) -> tuple[T, ...]:
        listed: tuple[Any, ...] = (
            tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)
        )
        of_systems = option in ("before", "after")
        for each in listed:
            if not (isinstance(each, System | str) if of_systems else role_of(each) == "component"):
                wanted = "systems and the names of features" if of_systems else "component classes"
                raise self._definition_error(f"{option}= holds {each!r:.60}. List only {wanted}.")
        return listed

    def _definition_error(self, problem: str) -> DefinitionError:
        code = self._helper.function.__code__
        return DefinitionError(
            f"System {self.name}: {problem}\n{format_source_line(code.co_filename, code.co_firstlineno)}"
        )


_OPTIONS = list(inspect.signature(System).parameters)[1:]


@overload
def system(function: Callable[..., None], /) -> System: ...
@overload
def system(
    *,
    without: Iterable[type] = (),
    having: Iterable[type] = (),
    every: int = 1,
    spread: bool = False,
    before: Iterable[System | str] = (),
    after: Iterable[System | str] = (),
    when: Callable[..., bool] | None = None,
    added: type | None = None,
    changed: type | None = None,
    removed: type | None = None,
) -> Callable[[Callable[..., None]], System]: ...
def system(
    function: Callable[..., None] | None = None, /, **options: Any
) -> System | Callable[[Callable[..., None]], System]:
    """Make a function a system: run for each entity that matches, for each event, or else once a tick.

    `without` and `having` narrow the entities; `added`, `changed` or `removed` narrows them to those for which that
    has happened to a component since the system last ran. `every=3` runs it on each third tick only, or with
    `spread=True` for a third of the entities on each tick. `when` runs it only if a function of resources is true.
    `before` and `after` order it among the other systems of its stage. In a simulation they may name a feature.
    """
    for option in options:
        if option not in _OPTIONS:
            raise DefinitionError(f"@system has no option {option!r}. {did_you_mean(option, _OPTIONS)}")
    return functools.partial(System, **options) if function is None else System(function, **options)
