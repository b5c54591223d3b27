"""The table that props and the inventory settings compile to."""

from warband.content.effects.schema import EFFECTS
from warband.content.inventory.schema import INVENTORY, PROPS
from warband.content.schema import Content
from warband.content.tables import to_span
from warband.ecs import Span, f32, resource, struct, u16


@struct
class PropRule:
    """One `PropSettings`, as kernels read it."""

    radius: f32
    damage: f32
    effect: u16


@resource
class InventoryTable:
    """The compiled inventory content."""

    props: Span[PropRule]
    reach: f32
    gravity: f32
    throw_lift: f32


def compile_inventory(content: Content) -> InventoryTable:
    props = [PropRule(each.radius, each.damage, content[EFFECTS].row(each.effect)) for each in content[PROPS].values()]
    rules = content[INVENTORY]
    return InventoryTable(to_span(PropRule, props), rules.reach, rules.gravity, rules.throw_lift)
