"""Evaluating annotations, so that they mean the same whether they are quoted, postponed or deferred (Python 3.14).

A name stands for what it held where the function or class was defined. One that had no value yet is looked up when
the annotations are read.
"""

import inspect
import re
import sys
import types
import typing
from collections.abc import Iterator
from typing import Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin

_ALIAS: Any = getattr(typing, "TypeAliasType", ())  # the class of a `type` statement's alias, from Python 3.12
_UNBOUND = object()
_VALUE_FORMAT = 1  # `annotationlib.Format.VALUE`

Annotatable = types.FunctionType | type


class AnnotationScope(dict[str, object]):
    """The values of the names in one function's or class's annotations. Make it in the decorator."""

    def __init__(self, annotated: Annotatable) -> None:
        self._frames: list[types.FrameType] = []  # kept only for a local name that is set further down
        if annotate := _annotate_function(annotated):
            self.update(_annotate_bindings(annotate))
        names = _quoted_names(annotated)
        if not names:
            return
        module_names = _module_names(annotated)
        self.update({name: module_names[name] for name in names if _is_variable(name, module_names)})
        for frame in reversed(list(_enclosing_frames(annotated))):
            present = {name: value for name, value in frame.f_locals.items() if name in names}
            is_class_body = not frame.f_code.co_flags & inspect.CO_OPTIMIZED
            self.update({name: value for name, value in present.items() if not is_class_body or _is_type(value)})
            if (names - present.keys()) & {*frame.f_code.co_varnames, *frame.f_code.co_cellvars}:
                self._frames.append(frame)

    def names(self) -> dict[str, object]:
        later = {name: value for frame in self._frames for name, value in frame.f_locals.items()}
        return later | self


def evaluate_annotations(annotated: Annotatable, scope: AnnotationScope | None) -> dict[str, object]:
    """The annotations of a function, or those that a class has itself, with no text or alias left in them."""
    names = scope.names() if scope is not None else {}
    annotations = {name: expand_aliases(each) for name, each in _raw_annotations(annotated, names).items()}
    if not any(text for each in annotations.values() for text in _forward_references(each)):
        return {name: type(None) if each is None else each for name, each in annotations.items()}
    names |= {each.__name__: each for each in getattr(annotated, "__type_params__", ())}
    if isinstance(annotated, type):
        names |= {name: member for name, member in vars(annotated).items() if _is_type(member)}
    holder = type("holder", (), {"__annotations__": annotations})
    hints = typing.get_type_hints(holder, _module_names(annotated), names, include_extras=True)
    return {name: expand_aliases(each) for name, each in hints.items()}


def expand_aliases(annotation: object) -> Any:
    """The annotation with each `type` alias replaced by its value."""
    if type(annotation) is type or not _ALIAS:
        return annotation
    if isinstance(annotation, _ALIAS):
        return expand_aliases(annotation.__value__)
    origin: Any = get_origin(annotation)
    given = get_args(annotation)
    arguments = tuple(map(expand_aliases, given))
    if isinstance(origin, _ALIAS):
        value = expand_aliases(origin.__value__)
        argument_of = dict(zip(origin.__type_params__, arguments, strict=True))
        if isinstance(value, typing.TypeVar):
            return argument_of[value]
        parameters = getattr(value, "__parameters__", ())
        return value[tuple(argument_of[each] for each in parameters)] if parameters else value
    if all(new is old for new, old in zip(arguments, given, strict=True)):
        return annotation
    generic: Any = Union if origin is types.UnionType else origin
    return generic[arguments]


def _annotate_function(annotated: Annotatable) -> types.FunctionType | None:
    """The `__annotate__` function that evaluates deferred annotations, from Python 3.14."""
    annotate = getattr(annotated, "__annotate__", None)
    return annotate if isinstance(annotate, types.FunctionType) else None


def _annotate_bindings(annotate: types.FunctionType) -> dict[str, object]:
    """The current values of the globals and free variables that an `__annotate__` function reads."""
    code = annotate.__code__
    module_names = annotate.__globals__
    values = {name: module_names[name] for name in code.co_names if _is_variable(name, module_names)}
    for name, cell in zip(code.co_freevars, annotate.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # it is set further down
            continue
    return values


def _raw_annotations(annotated: Annotatable, names: dict[str, object]) -> dict[str, object]:
    annotate = _annotate_function(annotated)
    if annotate is None or all(names.get(name, value) is value for name, value in _annotate_bindings(annotate).items()):
        return inspect.get_annotations(annotated)
    # A name has been rebound since the definition, as a loop variable is.
    cells = zip(annotate.__code__.co_freevars, annotate.__closure__ or (), strict=True)
    closure = tuple(types.CellType(names[name]) if name in names else cell for name, cell in cells)
    as_defined = types.FunctionType(annotate.__code__, annotate.__globals__ | names, closure=closure)
    return dict(as_defined(_VALUE_FORMAT))


def _quoted_names(annotated: Annotatable) -> set[str]:
    """The identifiers within string annotations."""
    if annotate := _annotate_function(annotated):  # its constants include the parameters' names, which are not types
        parameters = getattr(annotated, "__code__", annotate.__code__).co_varnames
        texts = [each for each in annotate.__code__.co_consts if isinstance(each, str) and each not in parameters]
    else:
        texts = [text for each in inspect.get_annotations(annotated).values() for text in _forward_references(each)]
    return set(re.findall(r"\w+", " ".join(texts)))


def _forward_references(annotation: object) -> Iterator[str]:
    if isinstance(annotation, str):
        yield annotation
    elif isinstance(annotation, ForwardRef):
        yield annotation.__forward_arg__
    elif type(annotation) is not type and (origin := get_origin(annotation)) is not Literal:
        for argument in get_args(annotation)[: 1 if origin is Annotated else None]:
            yield from _forward_references(argument)


def _module_names(annotated: Annotatable) -> dict[str, object]:
    if isinstance(annotated, type):
        return getattr(sys.modules.get(annotated.__module__), "__dict__", {})
    return getattr(inspect.unwrap(annotated), "__globals__", {})


def _is_variable(name: str, module_names: dict[str, object]) -> bool:
    """Whether a global is bound, and not to a class of that name, which a rerun of the module is about to replace."""
    value = module_names.get(name, _UNBOUND)
    return value is not _UNBOUND and not (isinstance(value, type) and value.__qualname__ == name)


def _is_type(value: object) -> bool:
    return isinstance(value, (type, _ALIAS)) or get_origin(value) is not None


def _enclosing_frames(annotated: Annotatable) -> Iterator[types.FrameType]:
    """The frames of the lexically enclosing functions and classes, innermost first."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame is not None and "." in annotated.__qualname__:
        is_outer = annotated.__qualname__.startswith(f"{frame.f_code.co_qualname}.")
        if is_outer and frame.f_globals.get("__name__") == annotated.__module__:
            yield frame
        frame = frame.f_back
