"""Query shapes, the contact that a query returns, and conversions between single and double precision."""

from warband.kernel import Point, Vec3, Vec3d, f32, f64, i32, jit, struct

# Metres of allowed penetration: up to this depth a shape touches a surface and does not overlap it. It lets a body
# slide flush along a wall or a floor without catching on the seams between triangles.
SLOP = 1e-4

# Metres. A thinner capsule could pass through a surface without exceeding SLOP.
MIN_CAPSULE_RADIUS = 1e-3


@struct
class Capsule:
    """A capsule, placed by its lowest point."""

    foot: Point  # the lowest point
    radius: f32
    height: f32  # from end to end; less than two radii gives a sphere
    up: Vec3 = Vec3(0, 0, 1)  # of length 1

    @jit
    def centre(self) -> Point:
        return self.foot + self.up * max(self.height * 0.5, self.radius)

    @jit
    def aabb_half_extents(self) -> Vec3:
        """The half extents of its axis-aligned bounding box."""
        half_axis = max(self.height * 0.5 - self.radius, 0.0)
        return abs_components(self.up) * half_axis + Vec3(self.radius, self.radius, self.radius)

    @jit
    def moved(self, move: Vec3) -> "Capsule":
        return Capsule(self.foot + move, self.radius, self.height, self.up)


@struct
class Box:
    """An oriented box."""

    centre: Point
    half: Vec3  # half its size: forwards, to the left and upwards
    forward: Vec3 = Vec3(1, 0, 0)  # `forward` and `up` are perpendicular and of length 1
    up: Vec3 = Vec3(0, 0, 1)

    @jit
    def aabb_half_extents(self) -> Vec3:
        """The half extents of its axis-aligned bounding box."""
        across = abs_components(self.up.cross(self.forward)) * self.half.y
        return abs_components(self.forward) * self.half.x + across + abs_components(self.up) * self.half.z

    @jit
    def to_local_axes(self, offset: Vec3d) -> Vec3d:
        forward, up = to_vec3d(self.forward), to_vec3d(self.up)
        return Vec3d(offset.dot(forward), offset.dot(up.cross(forward)), offset.dot(up))

    @jit
    def to_world_axes(self, offset: Vec3d) -> Vec3d:
        forward, up = to_vec3d(self.forward), to_vec3d(self.up)
        return forward * offset.x + up.cross(forward) * offset.y + up * offset.z


@struct
class Contact:
    """Where a ray or a moving shape first meets the level. The defaults are a miss."""

    found: bool = False
    fraction: f32 = 1.0  # how much of the move is free
    depth: f32 = 0.0  # above 0 if the shape overlapped at the start: how far along `normal` frees it
    point: Point = Point(0, 0, 0)  # on the surface
    normal: Vec3 = Vec3(0, 0, 0)  # from the surface towards the shape
    face_normal: Vec3 = Vec3(0, 0, 0)  # on the shape's side; at a shared edge, of the face that most opposes the move
    triangle: i32 = -1
    platform: i32 = -1  # -1 unless it is on one
    obstacle: int = 0  # the entity of the obstacle that it is on, or 0. `triangle` is then one of that obstacle's

    @jit
    def level_triangle(self) -> int:
        """`triangle`, or -1 if that is an obstacle's."""
        return self.triangle if self.obstacle == 0 else -1


@struct
class Segment:
    """A capsule as a line segment and a radius, in double precision."""

    start: Vec3d
    axis: Vec3d  # from its start to its end
    radius: f64


@jit
def to_segment(capsule: Capsule) -> Segment:
    radius = max(f64(capsule.radius), MIN_CAPSULE_RADIUS)
    up = to_vec3d(capsule.up)
    return Segment(from_point(capsule.foot) + up * radius, up * max(f64(capsule.height) - 2 * radius, 0.0), radius)


@jit
def to_vec3d(vector: Vec3) -> Vec3d:
    return Vec3d(vector.x, vector.y, vector.z)


@jit
def from_point(point: Point) -> Vec3d:
    return Vec3d(point.x, point.y, point.z)


@jit
def to_vec3(vector: Vec3d) -> Vec3:
    return Vec3(vector.x, vector.y, vector.z)


@jit
def to_point(vector: Vec3d) -> Point:
    return Point(vector.x, vector.y, vector.z)


@jit
def abs_components(vector: Vec3) -> Vec3:
    return Vec3(abs(vector.x), abs(vector.y), abs(vector.z))


@jit
def clamp01(value: f64) -> f64:
    return min(max(value, 0.0), 1.0)
