"""A struct is a dataclass with a fixed layout, so that Python and compiled code can share it."""

import copy
import dataclasses
import inspect
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, dataclass_transform

from warband.errors import DefinitionError, UsageError
from warband.kernel.annotation_scopes import AnnotationScope
from warband.kernel.annotations import access_of, defining_scope, hints_of, is_unbound, struct_layout_of
from warband.kernel.layout import ArrayLayout
from warband.kernel.scalars import EMPTY
from warband.kernel.span import Span
from warband.kernel.struct_layout import FixedListLayout, OwningLayout, StructLayout, VectorLayout

T = TypeVar("T")


class StructInfo(NamedTuple):
    """A struct's declaration, kept in its `__struct__` attribute."""

    layout_class: type[StructLayout]
    scope: AnnotationScope
    role: str  # what the ECS takes it for: "component", "event", ...


@dataclass_transform(field_specifiers=(dataclasses.field,))
def struct(cls: type[T]) -> type[T]:
    """Make a class a struct. Its `@jit` methods work in compiled code too."""
    return define_struct(cls, "struct")


@cache
def struct_of_spans(items: tuple[object, ...]) -> type:
    """A struct with a `Span` of each of these types, in order."""
    span: Any = Span
    fields = {f"column_{index}": span[item] for index, item in enumerate(items)}
    return struct(type("Columns", (), {"__annotations__": fields, "__module__": __name__}))


def define_struct(cls: type[T], role: str, layout_class: type[StructLayout] = StructLayout) -> type[T]:
    if not isinstance(cls, type):
        raise DefinitionError(f"@{role} marks a class, not {cls!r}. Write it above `class`, with no parentheses.")
    info = StructInfo(layout_class, defining_scope(cls), role)
    cls.__struct__ = info  # type: ignore[attr-defined]
    if "__dataclass_fields__" not in vars(cls):
        _complete_defaults(cls, info)
        try:
            _make_dataclass(cls, frozen=layout_class is VectorLayout)
        except TypeError as error:
            raise DefinitionError(f"{cls.__name__}: {error}. Put the fields that have no default first.") from None
    own_names = {each.__name__: each for each in (cls, *getattr(cls, "__type_params__", ()))}
    for member in vars(cls).values():
        if helper := getattr(getattr(member, "fget", getattr(member, "__func__", member)), "__helper__", None):
            helper.scope.update(own_names)
    if not getattr(cls, "__parameters__", ()):
        _check_defaults(struct_layout_of(cls))
    return cls


def _make_dataclass(cls: type, frozen: bool) -> None:
    """Make a dataclass with shared `__repr__` and `__eq__`: generating them for hundreds of classes slows start-up."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would build one from the signature
    if not frozen:
        for name, member in {"__repr__": _repr, "__eq__": _equal, "__hash__": None}.items():
            if name not in vars(cls):
                setattr(cls, name, member)
    dataclasses.dataclass(cls, frozen=frozen, repr=frozen, eq=frozen)


def _repr(self: Any) -> str:
    fields = [f"{each.name}={getattr(self, each.name)!r}" for each in dataclasses.fields(self) if each.repr]
    return f"{type(self).__name__}({', '.join(fields)})"


def _equal(self: Any, other: Any) -> object:
    if other.__class__ is not self.__class__:
        return NotImplemented
    names = [each.name for each in dataclasses.fields(self) if each.compare]
    return [getattr(self, name) for name in names] == [getattr(other, name) for name in names]


def _complete_defaults(cls: type, info: StructInfo) -> None:
    """Let containers at the end go without a default, and give each instance its own copy of a mutable one."""
    hints = hints_of(cls, info.scope)
    at_end = True
    for name in reversed([name for name in inspect.get_annotations(cls) if name in hints]):
        default = vars(cls).get(name, dataclasses.MISSING)
        if default is dataclasses.MISSING:
            at_end = at_end and _is_container(hints[name])
            if at_end:
                setattr(cls, name, EMPTY)
        elif type(default).__hash__ is None:
            setattr(cls, name, dataclasses.field(default_factory=partial(copy.deepcopy, default)))


def _is_container(annotation: object) -> bool:
    try:
        layout = None if is_unbound(annotation, {}) else access_of(annotation).layout
    except DefinitionError:
        return False  # reported with the field's name when the struct is laid out
    return isinstance(layout, ArrayLayout | FixedListLayout | OwningLayout)


def _check_defaults(layout: StructLayout) -> None:
    for field in layout.fields:
        if field.default is not dataclasses.MISSING:
            try:
                field.layout.pack(field.default, None, f"The default of {layout.name}.{field.name}")
            except UsageError as error:
                raise DefinitionError(str(error)) from None
