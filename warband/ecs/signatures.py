"""From the annotation of a system's parameter to what the engine must supply for it."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast, get_args

from warband.ecs.declarations import ENTITY, ORDINAL, Time, refuse_relation_write
from warband.ecs.parameters import Commands, Lookup, Reader, Writer
from warband.ecs.queries import Nearby, Query, subjects_of
from warband.errors import DefinitionError
from warband.kernel.annotations import Access, access_of, role_of
from warband.kernel.layout import Layout, SpanLayout
from warband.kernel.struct_layout import StructLayout

PARAMETER_KINDS = (
    "a component, Entity, a resource, Lookup[T], Query, Nearby, Reader[E], Writer[E], Commands or a bundle"
)


class Parameter(NamedTuple):
    """One parameter of a system, as its annotation describes it."""

    # "entity", "ordinal", "component", "event", "resource", "bundle", a class in `parameters` or `queries`, or
    # "indexed" for a component that a Nearby names
    kind: str | type
    access: Access
    subject: Access | None = None  # to the component or event that a Lookup, Reader or Writer is about
    parts: tuple["Parameter", ...] = ()  # of a bundle or a Nearby; for a Query, a Lookup of each component
    is_span: bool = False  # of entities or components: the system takes a batch of rows at a time

    @property
    def layout(self) -> StructLayout:
        """The layout of any kind but an entity."""
        return cast(StructLayout, self.access.layout)

    @property
    def data_layout(self) -> StructLayout:
        """The layout of the component, event or resource that it reaches, directly or as its subject."""
        return cast(StructLayout, (self.subject or self.access).layout)

    @property
    def is_mutable(self) -> bool:
        """Whether it may write that in place."""
        return (self.subject or self.access).mutable

    @property
    def is_per_row(self) -> bool:
        return self.kind in ("entity", "ordinal", "component", "event")

    def flattened(self) -> Iterator["Parameter"]:
        yield self
        for part in self.parts:
            yield from part.flattened()


def parameter_of(annotation: object) -> Parameter:
    access = access_of(annotation)
    if ORDINAL in get_args(annotation):
        return Parameter(ORDINAL, access)
    return _parse_parameter(access, _is_entity_annotation(annotation))


def _layout_role(layout: Layout) -> str | None:
    return role_of(layout.cls) if isinstance(layout, StructLayout) else None


def _is_entity_annotation(annotation: object) -> bool:
    return any(ENTITY in get_args(each) for each in (annotation, *get_args(annotation)))


def _parse_parameter(access: Access, is_entity: bool = False) -> Parameter:
    layout: Any = access.layout
    if isinstance(layout, SpanLayout) and (is_entity or _layout_role(layout.item) == "component"):
        return _parse_parameter(Access(layout.item, layout.mutable, access.optional), is_entity)._replace(is_span=True)
    kind = "entity" if is_entity else _layout_role(layout)
    if kind is None or kind == "struct":
        raise DefinitionError(f"{layout.name} is nothing that a world holds. Take {PARAMETER_KINDS}.")
    if access.optional and kind != "component":
        raise DefinitionError(f"Only a component can be optional. Take {layout.name} without `| None`.")
    if access.mutable and (kind not in ("component", "resource") or layout.cls is Time):
        is_about_components = getattr(layout, "cls", None) in (Lookup, Query)
        hint = f"Write {layout.cls.__name__}[Mut[T]]." if is_about_components else "Leave out Mut."
        raise DefinitionError(f"{layout.name} cannot be written. {hint}")
    if access.mutable:
        refuse_relation_write(layout.cls, DefinitionError)
    if kind == "bundle":
        parts = tuple(_parse_parameter(Access(field.layout.target, field.layout.mutable)) for field in layout.fields)
        if any(part.is_per_row for part in parts):
            raise DefinitionError(f"The bundle {layout.name} holds a component or an event. Use a Lookup or a Reader.")
        return Parameter(kind, access, parts=parts)
    if kind != "parameter" or layout.cls is Commands:
        return Parameter(Commands if kind == "parameter" else kind, access)
    if layout.cls in (Query, Nearby):
        return _parse_entity_set(access, layout)
    subject = access_of(*layout.bindings.values())
    wanted = "component" if layout.cls is Lookup else "event"
    if (
        _layout_role(subject.layout) != wanted
        or subject.optional
        or (subject.mutable and layout.cls in (Reader, Writer))
    ):
        raise DefinitionError(f"{layout.name} is not possible. Give {layout.cls.__name__} a class marked @{wanted}.")
    parameter = Parameter(layout.cls, access, subject)
    if subject.mutable:
        refuse_relation_write(parameter.data_layout.cls, DefinitionError)
    return parameter


def _parse_entity_set(access: Access, layout: StructLayout) -> Parameter:
    """A Query reaches its components in place, as a Lookup does. A Nearby has a copy of the positions."""
    parts = tuple(Parameter(Lookup if layout.cls is Query else "indexed", access, each) for each in subjects_of(layout))
    for part in parts:
        if part.is_mutable:
            refuse_relation_write(part.data_layout.cls, DefinitionError)
    return Parameter(layout.cls, access, parts=parts)
