"""The engine: worlds of entities, and systems that are compiled into loops over them. It loads no gameplay."""

from warband.ecs.change_detection import Added, Changed, Removed
from warband.ecs.declarations import Entity, Time, bundle, component, event, resource
from warband.ecs.parameters import Commands, Lookup, Reader, Writer
from warband.ecs.queries import Nearby, Query
from warband.ecs.relations import ChildOf, relation
from warband.ecs.schedule import Schedule
from warband.ecs.state.snapshots import Snapshot
from warband.ecs.systems import System, system
from warband.ecs.world import World
from warband.kernel import (
    EMPTY,
    Array,
    Buffer,
    Cursor,
    FixedList,
    Mut,
    Point,
    Span,
    Vec2,
    Vec3,
    Vec3d,
    assign,
    clamp,
    code_of,
    compile_progress,
    copy,
    dtype_of,
    f32,
    f64,
    heading,
    i8,
    i16,
    i32,
    i64,
    jit,
    local,
    native,
    random,
    struct,
    u8,
    u16,
    u32,
    u64,
    wrap_angle,
    yaw_of,
)

__all__ = [
    "EMPTY", "Added", "Array", "Buffer", "Changed", "ChildOf", "Commands", "Cursor", "Entity", "FixedList", "Lookup",
    "Mut", "Nearby", "Point", "Query", "Reader", "Removed", "Schedule", "Snapshot", "Span", "System", "Time", "Vec2",
    "Vec3", "Vec3d", "World", "Writer", "assign", "bundle", "clamp", "code_of", "compile_progress", "component", "copy",
    "dtype_of", "event", "f32", "f64", "heading", "i8", "i16", "i32", "i64", "jit", "local", "native", "random",
    "relation", "resource", "struct", "system", "u8", "u16", "u32", "u64", "wrap_angle", "yaw_of",
]  # fmt: skip
