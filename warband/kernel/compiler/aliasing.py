"""Type-based alias analysis (TBAA): tells LLVM which loads a store cannot change, so that they stay in registers.

Each access has a path in a tree, and two may overlap only if one path starts with the other. A field's path is its
struct, then its name. So compiled code must not write memory as one type and read it as another within one system,
except through `move_bytes` and the word primitives, which have no path and so may touch anything. A user's
`@native` function whose spans may be one array is built with no paths at all.
"""

from llvmlite import ir

from warband.kernel.layout import ArrayLayout, Layout
from warband.kernel.struct_layout import StructLayout, VectorLayout

AccessPath = tuple[str, ...]


def is_aggregate(layout: Layout) -> bool:
    return isinstance(layout, StructLayout | ArrayLayout) and not isinstance(layout, VectorLayout)


def path_of(layout: Layout) -> AccessPath:
    """The access path of a whole value, or of an item of a span."""
    if isinstance(layout, ArrayLayout):
        return path_of(layout.item)
    if isinstance(layout, StructLayout) and is_aggregate(layout):
        return () if any(is_aggregate(field.layout) for field in layout.fields) else (layout.name,)
    return (f"items of {layout.dtype.base}",)


def path_of_field(owner: StructLayout, name: str) -> AccessPath:
    layout = owner.by_name[name].layout
    return path_of(layout) if is_aggregate(layout) else (owner.name, name)


class NoTbaaBuilder(ir.IRBuilder):  # type: ignore[misc]
    """Builds code for memory that may be written as one type and read as another."""


def set_tbaa(access: ir.Instruction, path: AccessPath, builder: ir.IRBuilder) -> ir.Instruction:
    """Tags a load or a store with its access path, and returns it."""
    if path and not isinstance(builder, NoTbaaBuilder):
        module = access.module
        offset = ir.IntType(64)(0)
        node = module.add_metadata(["warband"])
        for name in path:
            node = module.add_metadata([name, node, offset])
        access.set_metadata("tbaa", module.add_metadata([node, node, offset]))
    return access
