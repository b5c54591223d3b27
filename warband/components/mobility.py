"""A mobility module is equipment that grants a dash and a double jump."""

from warband.ecs import Entity, Point, Vec3, component, event, f32, u16


@component
class Pickup:
    """Equipment that lies in the level. The nearest character in reach who asks for it puts it on."""

    position: Point
    equipment: u16
    reach: f32 = 1.5
    on_touch: bool = False  # taken by whoever comes in reach, without pressing `interact`
    rides: bool = True  # it lies on a platform, or is too new to know


@event
class Dashed:
    who: Entity
    direction: Vec3
