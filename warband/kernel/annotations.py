"""From a type annotation to its layout, and to the access that it asks for."""

import dataclasses
import types
from enum import Enum
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import numpy as np

from warband.errors import DefinitionError
from warband.kernel.annotation_scopes import Annotatable, AnnotationScope, evaluate_annotations, expand_aliases
from warband.kernel.layout import ArrayLayout, EnumLayout, Layout, ScalarLayout, SpanLayout
from warband.kernel.scalars import MUTABLE, Mut
from warband.kernel.span import POINTER, Array, Span
from warband.kernel.struct_layout import PointerLayout, StructLayout, TypeBindings

MAX_STRUCT_BYTES = 2**24
FIELD_TYPES = "bool, int, float, f32 and the like, Entity, a vector, an Enum, Array[T, n], FixedList[T, n] or a struct"

_PYTHON_SCALARS = {bool: np.bool_, int: np.int64, float: np.float64}

# Interned, so that layouts can be compared by identity.
scalar_layout = cache(ScalarLayout)
enum_layout = cache(EnumLayout)
array_layout = cache(ArrayLayout)
span_layout = cache(SpanLayout)
pointer_layout = cache(PointerLayout)


class Access(NamedTuple):
    """A layout, and whether the annotation has `Mut` or `| None`."""

    layout: Layout
    mutable: bool = False
    optional: bool = False


def is_struct(cls: object) -> bool:
    return isinstance(cls, type) and "__struct__" in vars(cls)


def role_of(cls: object) -> str | None:
    """What a struct was declared as: "component", "event", ...; None for anything else."""
    return str(vars(cls)["__struct__"].role) if is_struct(cls) else None


def layout_of(annotation: object) -> Layout:
    return access_of(expand_aliases(annotation)).layout


def struct_layout_of(annotation: object) -> StructLayout:
    layout = layout_of(annotation)
    if not isinstance(layout, StructLayout):
        raise DefinitionError(f"{layout.name} is not a struct. Use a class that is marked as one.")
    return layout


def dtype_of(annotation: object) -> np.dtype[Any]:
    """The NumPy dtype that has the same layout as a struct or field type."""
    return layout_of(annotation).dtype


def access_of(annotation: object, bindings: TypeBindings | None = None) -> Access:
    """The layout and the access that an annotation asks for, with type variables replaced by their `bindings`."""
    bindings = bindings or {}
    if get_origin(annotation) in (Union, types.UnionType):
        options = [each for each in get_args(annotation) if each is not type(None)]
        if len(options) != 1:
            raise DefinitionError(f"{annotation} is a union, which has no layout. Choose one type.")
        return access_of(options[0], bindings)._replace(optional=True)
    base, *metadata = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    mutable = MUTABLE in metadata
    if base in bindings or get_origin(base) in (Union, types.UnionType):
        access = access_of(bindings.get(base, base), {} if base in bindings else bindings)
    else:
        access = Access(_base_layout(base, metadata, bindings))
    if POINTER in metadata:
        return Access(pointer_layout(access.layout, mutable or access.mutable))
    return access._replace(mutable=mutable or access.mutable)


def _base_layout(base: object, metadata: list[object], bindings: TypeBindings) -> Layout:
    origin: Any = get_origin(base) or base
    arguments = get_args(base)
    if origin in _PYTHON_SCALARS:
        sized = [each for each in metadata if isinstance(each, type) and issubclass(each, np.number)]
        return scalar_layout(np.dtype(sized[0] if sized else _PYTHON_SCALARS[origin]))
    if isinstance(origin, type) and issubclass(origin, np.integer | np.float32 | np.float64 | np.bool_):
        return scalar_layout(np.dtype(origin))
    if isinstance(origin, type) and issubclass(origin, Enum):
        return enum_layout(origin)
    if origin is Span and arguments:
        item = access_of(arguments[0], bindings)
        return span_layout(item.layout, item.mutable or MUTABLE in metadata)
    if origin is Array and arguments:
        return _array_layout_of(access_of(arguments[0], bindings).layout, _lengths_in(metadata, bindings))
    if is_struct(origin) and arguments and hasattr(origin, "__bind__"):
        substituted = [_substitute(each, bindings) for each in arguments]
        return _struct_layout(origin, (*substituted, *_lengths_in(metadata, bindings)))
    if is_struct(origin) and len(arguments) == len(getattr(origin, "__parameters__", ())):
        return _struct_layout(origin, tuple(_substitute(each, bindings) for each in arguments))
    if hasattr(origin, "__supertype__"):
        return layout_of(origin.__supertype__)
    name = getattr(base, "__name__", repr(base))
    if getattr(origin, "__parameters__", ()):
        raise DefinitionError(f"{name} needs the type of its items. Write it as {name}[T].")
    if dataclasses.is_dataclass(origin) or hasattr(origin, "_fields"):
        raise DefinitionError(f"{name} has no fixed layout in memory. Make it a plain class that is marked @struct.")
    raise DefinitionError(f"{name} has no fixed layout in memory. Use {FIELD_TYPES}.")


def _substitute(argument: object, bindings: TypeBindings) -> object:
    if get_origin(argument) is Annotated and get_args(argument)[0] in bindings:
        return Mut[bindings[get_args(argument)[0]]]  # type: ignore[misc]
    return bindings.get(argument, argument)


def _lengths_in(metadata: list[object], bindings: TypeBindings) -> list[object]:
    given = [bindings.get(each) if isinstance(each, TypeVar) else each for each in metadata]
    return [get_args(each)[0] if get_origin(each) is Literal else each for each in given if not isinstance(each, str)]


def _array_layout_of(item: Layout, lengths: list[object]) -> Layout:
    length = lengths[0] if lengths else None
    if not isinstance(length, int) or not 0 < length <= MAX_STRUCT_BYTES // item.size:
        raise DefinitionError(
            f"An Array of {item.name} cannot have the length {length}. "
            f"Write Array[{item.name}, n], with n from 1 to {MAX_STRUCT_BYTES // item.size}."
        )
    return array_layout(item, int(length))


@cache
def _struct_layout(cls: Any, arguments: tuple[object, ...]) -> StructLayout:
    """A class whose arguments are not one type for each type variable makes its own bindings, in `__bind__`."""
    variables = getattr(cls, "__parameters__", ())
    bindings = cls.__bind__(arguments) if hasattr(cls, "__bind__") else dict(zip(variables, arguments, strict=True))
    hints = hints_of(cls, cls.__struct__.scope)
    parts = []
    for field in dataclasses.fields(cls):
        try:
            access = access_of(hints[field.name], bindings)
            if access.optional:
                raise DefinitionError("A field cannot be None. Use 0 for no entity, or add a bool.")
        except DefinitionError as error:
            raise DefinitionError(f"{cls.__name__}.{field.name}: {error}") from None
        parts.append((field.name, access.layout, defaults_of(cls)[field.name]))
    name = f"{cls.__name__}[{', '.join(map(_argument_name, arguments))}]" if arguments else cls.__name__
    layout: StructLayout = cls.__struct__.layout_class(cls, name, parts, bindings)
    return layout


def _argument_name(argument: object) -> str:
    if isinstance(argument, int):
        return str(argument)
    access = access_of(argument)
    return f"Mut[{access.layout}]" if access.mutable else access.layout.name


@cache
def defaults_of(cls: type) -> dict[str, object]:
    """The defaults of a struct's fields. A factory is called once, so that layouts and fingerprints agree."""
    return {
        field.name: field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        for field in dataclasses.fields(cls)
    }


def is_unbound(annotation: object, bindings: TypeBindings) -> bool:
    """Whether an annotation leaves the type to whatever is passed."""
    if isinstance(annotation, TypeVar):
        return annotation not in bindings
    return annotation in (Any, object, type) or any(is_unbound(each, bindings) for each in get_args(annotation))


def defining_scope(annotated: Annotatable) -> AnnotationScope:
    """Capture the names that a definition's annotations may need later. Call it from the decorator."""
    return AnnotationScope(annotated)


def hints_of(annotated: Annotatable, scope: AnnotationScope) -> dict[str, Any]:
    """The type of each parameter of a function, or of each field of a class and of its bases."""
    hints: dict[str, Any] = {}
    try:
        for base in reversed(annotated.__mro__[1:-1]) if isinstance(annotated, type) else ():
            hints |= evaluate_annotations(base, vars(base)["__struct__"].scope if is_struct(base) else scope)
        hints |= evaluate_annotations(annotated, scope)
    except (NameError, AttributeError, SyntaxError, TypeError, ValueError, RecursionError) as error:
        remedy = "Define or import that name first." if isinstance(error, NameError) else "Write a type there."
        reason = "an alias holds itself" if isinstance(error, RecursionError) else error
        raise DefinitionError(f"An annotation of {annotated.__qualname__} cannot be read: {reason}. {remedy}") from None
    return {name: hint for name, hint in hints.items() if (get_origin(hint) or hint) is not ClassVar}
