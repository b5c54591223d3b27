"""The parameters through which a system reaches a whole set of entities: `Query` and `Nearby`.

Each has a function that the tick calls just before its system runs, to bring it up to date.
"""

from typing import Any, Generic, TypeVar, TypeVarTuple, cast

from warband.ecs.declarations import Entity
from warband.ecs.parameters import parameter, short_repr
from warband.ecs.proximity.early_out import is_surely_empty
from warband.ecs.proximity.nearest import find_nearest
from warband.ecs.proximity.nested_grid import MAX_COORDINATE, Entry, NestedGrid
from warband.ecs.proximity.within import FINISHED, Within
from warband.ecs.storage.directory import ID_COLUMN, Directory
from warband.errors import DefinitionError
from warband.kernel import EMPTY, Buffer, Cursor, Mut, Point, Span, Vec2, Vec3, Vec3d, jit, struct
from warband.kernel.annotations import Access, access_of, role_of
from warband.kernel.primitives import address_of, row_of, span_at, store_word, unchecked
from warband.kernel.span import Pointer
from warband.kernel.struct_layout import StructLayout, TypeBindings, VectorLayout
from warband.kernel.structs import struct_of_spans

P = TypeVar("P")
Components = TypeVarTuple("Components")
Columns = TypeVar("Columns")  # a struct of spans: the ids, and then each component
Place = TypeVar("Place", Vec2, Vec3, Vec3d, Point)  # the type of the field that a `Nearby` goes by


def subjects_of(layout: StructLayout) -> tuple[Access, ...]:
    """The components that a `Query` or a `Nearby` names."""
    return tuple(map(access_of, cast(tuple[object, ...], layout.bindings[Components])))


def _require_components(owner: str, arguments: tuple[object, ...]) -> list[Access]:
    accesses = list(map(access_of, arguments))
    for each in accesses:
        if role_of(getattr(each.layout, "cls", None)) != "component":
            raise DefinitionError(f"{each.layout} is not a component. Give {owner} classes that are marked @component.")
        if each.optional:
            raise DefinitionError(f"A component of a {owner} cannot be optional. Take a Lookup[{each.layout}] as well.")
        if sum(other.layout is each.layout for other in accesses) > 1:
            raise DefinitionError(f"A {owner} names {each.layout} twice. Name it once.")
    return accesses


@parameter
class Query(Cursor[tuple[Entity, *Components]]):
    """Every entity that has all these components: `for who, position, tower in towers`, and `len(towers)`."""

    _tables: Span[Columns] = EMPTY  # type: ignore[valid-type]
    _count: int = 0  # `refresh_query` writes these first two
    _table: int = 0
    _row: int = -1

    __repr__ = short_repr

    @staticmethod
    def __bind__(arguments: tuple[object, ...]) -> TypeBindings:
        _require_components("Query", arguments)
        return {Components: arguments, Columns: struct_of_spans((Entity, *arguments))}

    @jit
    def __len__(self) -> int:
        return self._count

    @jit
    def advance(self: Mut["Query[*Components]"]) -> bool:
        self._row += 1
        if self._table < len(self._tables) and self._row == _row_count(unchecked(self._tables, self._table)):
            self._table += 1
            self._row = 0
        return self._table < len(self._tables)

    @jit
    def current(self) -> Any:
        return row_of(unchecked(self._tables, self._table), self._row)


@jit
def _row_count(columns: Any) -> int:
    return len(columns.column_0)


@struct
class QuerySource:
    """What one `Query` is filled from."""

    directory: Pointer[Directory]
    query: int  # its address
    components: Span[int]  # the number of each column
    tables: Span[int] = EMPTY  # those that match
    spans: Buffer[int] = EMPTY  # the memory of `Query._tables`: an address and a length for each column


def refresh_query(source: Mut[QuerySource]) -> None:
    """Show a `Query` the tables that have rows."""
    source.spans.clear()
    count = 0
    for table in source.tables:
        if length := source.directory.tables[table].length:
            count += length
            for component in source.components:
                source.spans.append(source.directory.column(table, component))
                source.spans.append(length)
    store_word(source.query, address_of(source.spans.items))
    store_word(source.query + 8, len(source.spans) // (2 * len(source.components)))
    store_word(source.query + 16, count)


@parameter
class Nearby(Generic[P, *Components]):
    """Finds the entities that have all these components by the first field of `P`, as it was when the system began."""

    _index: Pointer[NestedGrid]

    __repr__ = short_repr

    @staticmethod
    def __bind__(arguments: tuple[object, ...]) -> TypeBindings:
        accesses = _require_components("Nearby", arguments)
        if any(each.mutable for each in accesses):
            raise DefinitionError("A Nearby gives ids, and writes nothing. Leave out Mut, and take a Lookup[Mut[T]].")
        located = cast(StructLayout, accesses[0].layout)
        if not located.fields or not isinstance(place := located.fields[0].layout, VectorLayout):
            raise DefinitionError(
                f"The first field of {located.name} is no Vec2, Vec3 or Point. Name first a component that has one."
            )
        return {Components: arguments, Place: place.cls}

    @jit
    def within(self, point: Place, radius: float) -> Within:
        """The ids of all that are no further than this from a point: the system's own entity too, if it is one."""
        centre = _widened(point)
        return Within(self._index, centre, radius, 0 if self._may_find(centre, radius) else FINISHED)

    @jit
    def nearest(self, point: Place, reach: float, ignore: Entity = 0) -> Entity:
        """The nearest within reach, other than `ignore`, or 0. Of several that are as near, it is the lowest id."""
        centre = _widened(point)
        return find_nearest(self._index, centre, reach, ignore) if self._may_find(centre, reach) else 0

    @jit
    def _may_find(self, centre: Vec3d, radius: float) -> bool:
        return radius >= 0 and _is_in_range(centre) and not is_surely_empty(self._index, centre, radius)


@jit
def _widened(point: Any) -> Vec3d:
    return Vec3d(point[0], point[1], point[2] if len(point) > 2 else 0)


@jit
def _is_in_range(point: Vec3d) -> bool:
    """False if it is not finite. Such a point finds nobody, and nobody is found there."""
    return abs(point.x) + abs(point.y) + abs(point.z) <= MAX_COORDINATE


@struct
class NearbySource:
    """What one `Nearby` is filled from."""

    directory: Pointer[Directory]
    index: Pointer[Mut[NestedGrid]]
    component: int  # the number of the one that starts with the position
    position_size: int  # bytes, which tell its type
    tables: Span[int] = EMPTY  # those that match
    ids: Span[Entity] = EMPTY  # of these four, only the types are used
    pairs: Span[Vec2] = EMPTY
    triples: Span[Vec3] = EMPTY
    points: Span[Point] = EMPTY


def refresh_nearby(source: NearbySource) -> None:
    """Build the index from the positions as they are now."""
    source.index.unsorted.clear()
    for table in source.tables:
        if source.position_size == 8:
            _add_entries(source, table, source.pairs)
        elif source.position_size == 12:
            _add_entries(source, table, source.triples)
        else:
            _add_entries(source, table, source.points)
    source.index.build()


@jit
def _add_entries(source: NearbySource, table: int, like: Span[P]) -> None:
    directory = source.directory
    ids = span_at(source.ids, directory.column(table, ID_COLUMN), directory.tables[table].length)
    column = directory.column(table, source.component)
    size = directory.components[source.component].size
    count = len(source.index.unsorted)
    source.index.unsorted.set_length(count + len(ids))
    entries = source.index.unsorted.items
    for row, entity in enumerate(ids):
        position = _widened(span_at(like, column + row * size, 1)[0])
        entries[count] = Entry(position, entity)
        count += _is_in_range(position)
    source.index.unsorted.set_length(count)
