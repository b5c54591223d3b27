"""Reading and writing one attribute of many host objects. These loops are nearly all that mirroring costs."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from types import CodeType, FunctionType, MemberDescriptorType
from typing import Any, TypeVar, cast

from warband.errors import UsageError

Function = TypeVar("Function", bound=Callable[..., object])

_ACCESS_METHODS = ("__getattribute__", "__setattr__")


class Attribute:
    """An attribute of a host class. Its name may be dotted."""

    def __init__(self, host: type, name: str) -> None:
        self.host = host
        self.name = name
        self.label = f"{host.__name__}.{name}"
        steps = name.split(".")
        *self._owner_getters, self._getter = (_for_attribute(_get_each, step) for step in steps)
        self._setter = _for_attribute(_set_each, steps[-1])

    def get(self, objects: Sequence[object]) -> list[Any]:
        """A new list of each object's value."""
        try:
            return self._getter(self._owners(objects))
        except AttributeError as error:
            raise self._missing_error(error) from None

    def set(self, objects: Sequence[object], values: Iterable[object]) -> None:
        owners = self._owners(objects)
        try:
            self._setter(owners, values)
        except AttributeError as error:
            raise UsageError(f"{self.label} cannot be written: {error}. Give its mirror direction='in'.") from None

    def is_plain_in(self, cls: type) -> bool:
        """Whether objects of a class just store it. A property or a C type may round a value, or drop it."""
        if "." in self.name or any(getattr(cls, each) is not getattr(object, each) for each in _ACCESS_METHODS):
            return False
        owner = next((each for each in cls.__mro__ if self.name in vars(each)), None)
        if owner is None:
            return True
        found = vars(owner)[self.name]
        is_slot = isinstance(found, MemberDescriptorType) and "__slots__" in vars(found.__objclass__)
        return is_slot or not hasattr(found, "__set__")

    def get_items(self, objects: Sequence[object], length: int) -> list[object]:
        """The items of each object's vector, one vector after another."""
        vectors = self.get(objects)
        self._check_lengths(vectors, length)
        return list(chain.from_iterable(vectors))

    def set_items(self, objects: Sequence[object], columns: Sequence[Sequence[float]]) -> None:
        """Write vectors, given by axis. One that can change is changed in place; any other is replaced by its like."""
        vectors = self.get(objects)
        kinds = set(map(type, vectors))
        if len(kinds) > 1:
            for kind in kinds:
                rows = [row for row, vector in enumerate(vectors) if type(vector) is kind]
                self.set_items([objects[row] for row in rows], [[each[row] for row in rows] for each in columns])
            return
        [kind] = kinds
        if vectors[0] is not None:
            self._check_lengths(vectors, len(columns))
        if kind is tuple or vectors[0] is None:
            self.set(objects, zip(*columns, strict=True))
        elif not hasattr(kind, "__setitem__"):
            self.set(objects, map(kind, *columns))
        else:
            for axis, column in enumerate(columns):
                for vector, value in zip(vectors, column, strict=True):
                    vector[axis] = value
            if self.get(objects[:1])[0] is not vectors[0]:  # a property that gives copies
                self.set(objects, vectors)

    def _check_lengths(self, vectors: Sequence[Any], length: int) -> None:
        try:
            if set(map(len, vectors)) == {length}:
                return
        except TypeError:
            pass
        wrong = next(each for each in vectors if length_of(each) != length)
        raise UsageError(f"A {self.label} is {wrong!r:.60}. Give each of them {length} numbers.")

    def _owners(self, objects: Sequence[object]) -> Sequence[object]:
        """The objects that have the last part of the name."""
        try:
            for getter in self._owner_getters:
                objects = getter(objects)
        except AttributeError as error:
            raise self._missing_error(error) from None
        return objects

    def _missing_error(self, error: AttributeError) -> UsageError:
        return UsageError(f"{self.label} cannot be mirrored: {error}. Correct the name.")


def length_of(value: Any) -> int | None:
    """The length of a vector; None for anything else."""
    try:
        return len(value)
    except TypeError:
        return None


def _get_each(objects: Sequence[Any]) -> list[Any]:
    return [each.ATTRIBUTE for each in objects]


def _set_each(objects: Sequence[Any], values: Iterable[object]) -> None:
    for each, value in zip(objects, values, strict=True):
        each.ATTRIBUTE = value


def _for_attribute(template: Function, name: str) -> Function:
    """A copy of a function with `name` for `ATTRIBUTE`. CPython specialises that, and not `getattr` or `setattr`."""
    return cast(Function, FunctionType(_renamed(template.__code__, name), globals()))


def _renamed(code: CodeType, name: str) -> CodeType:
    names = tuple(name if each == "ATTRIBUTE" else each for each in code.co_names)
    constants = tuple(_renamed(each, name) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_names=names, co_consts=constants)
