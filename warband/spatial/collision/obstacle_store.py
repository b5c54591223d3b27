"""The memory behind an `ObstacleSet`, and keeping it equal to a list of shapes. A change costs by its own triangles."""

import math

from warband.kernel import EMPTY, Buffer, Mut, Point, Span, Vec3, Vec3d, f32, f64, i32, i64, jit, struct, u64
from warband.kernel.randomness import mix_hash
from warband.spatial.buffers import insert_sorted, remove_row
from warband.spatial.collision.bvh import Aabb
from warband.spatial.collision.column_hash import ColumnHash
from warband.spatial.collision.dynamic_bvh import DynamicBvh
from warband.spatial.collision.obstacles import ObstacleIndexEntry, ObstacleRow, ObstacleSet
from warband.spatial.collision.shapes import abs_components, from_point, to_point, to_vec3
from warband.spatial.collision.triangle import Triangle
from warband.spatial.range_allocator import RangeAllocator
from warband.spatial.trigonometry import cos_and_sin

_BOX_TRIANGLES = 12
# The corners of a box's faces, counter-clockwise from outside. Bits 0, 1 and 2 say which end of x, y and z.
_BOX_FACES = ((0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5))
_MAX_WIDE_OBSTACLES = 16  # that every query of a column tests
_ROUNDING = 2.0**-22  # of single precision, with a margin


@struct
class MeshTriangle:
    """A triangle of an obstacle that is no box, relative to that one's centre before it is turned."""

    a: Vec3d
    b: Vec3d
    c: Vec3d


@struct
class ObstacleMesh:
    """A range of a list of `MeshTriangle`s. With none, the obstacle is a box."""

    first: i32 = 0
    count: i32 = 0
    is_closed: bool = True  # they enclose a solid, and face out of it


@struct
class ObstacleShape:
    """All that an obstacle's triangles depend on."""

    key: int  # its id
    centre: Point
    half_size: Vec3d
    yaw: f64
    mesh: ObstacleMesh
    digest: int = 0  # from `digest_of`


@jit(inline=False)
def digest_of(shape: ObstacleShape, meshes: Span[MeshTriangle]) -> int:
    digest = _mix_vector(_mix_vector(u64(shape.key), from_point(shape.centre)), shape.half_size)
    digest = _mix_vector(digest, Vec3d(shape.yaw, shape.mesh.count, shape.mesh.is_closed))
    for triangle in meshes[shape.mesh.first : shape.mesh.first + shape.mesh.count]:
        digest = _mix_vector(_mix_vector(_mix_vector(digest, triangle.a), triangle.b), triangle.c)
    return i64(digest >> 1)


@jit(inline=False)
def _mix_vector(digest: u64, vector: Vec3d) -> u64:
    for number in (vector.x, vector.y, vector.z):
        whole = math.floor(number * 2.0**20)
        digest = mix_hash(mix_hash(digest, whole), int((number * 2.0**20 - whole) * 2.0**53))
    return digest


@struct
class ObstacleStore:
    """Solid obstacles. What queries find in it depends on those alone, and not on the order in which they came."""

    tree: DynamicBvh = DynamicBvh()
    columns: ColumnHash = ColumnHash()
    rows: Buffer[ObstacleRow] = EMPTY
    free_rows: Buffer[i32] = EMPTY
    index: Buffer[ObstacleIndexEntry] = EMPTY
    triangles: Buffer[Triangle] = EMPTY
    boxes: Buffer[Aabb] = EMPTY
    triangle_indices: Buffer[i32] = EMPTY
    ranges: RangeAllocator = RangeAllocator()
    digest: int = 0

    @jit
    def view(self) -> ObstacleSet:
        """It holds until the next `update`."""
        has_columns = len(self.index) > 0 and self.columns.wide_count <= _MAX_WIDE_OBSTACLES
        return ObstacleSet(
            self.tree.nodes.items,
            self.columns.entries[0 : len(self.columns.entries) if has_columns else 0],
            self.columns.buckets.items,
            self.rows.items,
            self.index.items,
            self.triangles.items,
            self.boxes.items,
            self.triangle_indices.items,
            self.digest,
        )

    @jit(inline=False)
    def update(
        self: Mut["ObstacleStore"], shapes: Span[ObstacleShape], meshes: Span[MeshTriangle], origin: Point
    ) -> None:
        """Hold these shapes, which are in order of id, and no others. `origin` is that of the level's BVH."""
        for at, shape in enumerate(shapes):
            while at < len(self.index) and self.index[at].key <= shape.key and self.index[at].digest != shape.digest:
                self._remove(at, origin)
            if at == len(self.index) or self.index[at].key != shape.key:
                self._add(shape, meshes, origin)
        while len(self.index) > len(shapes):
            self._remove(len(self.index) - 1, origin)

    @jit(inline=False)
    def _add(self: Mut["ObstacleStore"], shape: ObstacleShape, meshes: Span[MeshTriangle], origin: Point) -> None:
        count = shape.mesh.count if shape.mesh.count > 0 else _BOX_TRIANGLES
        first = self.ranges.allocate(count)
        self.triangles.set_length(self.ranges.end)
        self.boxes.set_length(self.ranges.end)
        while len(self.triangle_indices) < self.ranges.end:
            self.triangle_indices.append(len(self.triangle_indices))
        cos, sin = cos_and_sin(shape.yaw)
        low, high = Vec3d(math.inf, math.inf, math.inf), Vec3d(-math.inf, -math.inf, -math.inf)
        for number in range(count):
            corners = meshes[shape.mesh.first + number] if shape.mesh.count > 0 else _box_triangle(shape, number)
            a = _to_world(shape, cos, sin, corners.a)
            b = _to_world(shape, cos, sin, corners.b)
            c = _to_world(shape, cos, sin, corners.c)
            self.triangles[first + number] = Triangle(a, b, c, (b - a).cross(c - a).normalized())
            lowest, highest = _lower(_lower(a, b), c), -_lower(_lower(-a, -b), -c)
            self.boxes[first + number] = _relative_bounds(lowest, highest, origin)
            low = _lower(low, lowest)
            high = -_lower(-high, -highest)
        row = self.free_rows.pop() if len(self.free_rows) > 0 else len(self.rows)
        self.rows.set_length(max(len(self.rows), row + 1))
        self.rows[row] = ObstacleRow(
            shape.key, to_point(low), to_point(high), first, first + count, shape.mesh.is_closed
        )
        bounds = _relative_bounds(low, high, origin)
        self.tree.insert(bounds, shape.key, row)
        self.columns.insert(bounds, shape.key, row)
        insert_sorted(self.index, ObstacleIndexEntry(shape.key, shape.digest, row))
        self.digest ^= shape.digest

    @jit(inline=False)
    def _remove(self: Mut["ObstacleStore"], at: int, origin: Point) -> None:
        row = self.index[at].row
        obstacle = self.rows[row]
        bounds = _relative_bounds(from_point(obstacle.low), from_point(obstacle.high), origin)
        self.tree.remove(bounds, obstacle.id)
        self.columns.remove(bounds, obstacle.id)
        self.ranges.release(obstacle.first_triangle, obstacle.end_triangle)
        self.free_rows.append(row)
        self.digest ^= self.index[at].digest
        remove_row(self.index, at)


@jit
def _lower(one: Vec3d, other: Vec3d) -> Vec3d:
    return Vec3d(min(one.x, other.x), min(one.y, other.y), min(one.z, other.z))


@jit
def _box_triangle(shape: ObstacleShape, number: int) -> MeshTriangle:
    a, b, c, d = _BOX_FACES[number // 2]
    second, third = (b, c) if number % 2 == 0 else (c, d)
    return MeshTriangle(_box_corner(shape, a), _box_corner(shape, second), _box_corner(shape, third))


@jit
def _box_corner(shape: ObstacleShape, bits: int) -> Vec3d:
    half = shape.half_size
    return Vec3d(half.x if bits & 1 else -half.x, half.y if bits & 2 else -half.y, half.z if bits & 4 else -half.z)


@jit
def _to_world(shape: ObstacleShape, cos: f64, sin: f64, corner: Vec3d) -> Vec3d:
    turned = Vec3d(corner.x * cos - corner.y * sin, corner.x * sin + corner.y * cos, corner.z)
    return from_point(shape.centre) + turned


@jit
def _relative_bounds(low: Vec3d, high: Vec3d, origin: Point) -> Aabb:
    """A box in single precision, rounded outwards."""
    lowest: Vec3 = to_vec3(low - from_point(origin))
    highest: Vec3 = to_vec3(high - from_point(origin))
    return Aabb(lowest - abs_components(lowest) * f32(_ROUNDING), highest + abs_components(highest) * f32(_ROUNDING))
