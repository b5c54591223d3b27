"""Items are counted things that a character carries. In the level they lie as loot, among props that can be thrown."""

from typing import Annotated

from warband.ecs import EMPTY, Array, Entity, Mut, Point, component, event, f32, jit, u16, u32

MAX_STACKS = 64
MAX_STACK_SIZE = 10**9


@component
class Inventory:
    """A stack for each item, in no order. A character that has never held anything need not have this."""

    counts: Annotated[Array[u32], MAX_STACKS] = EMPTY  # 0 where there is no stack
    items: Annotated[Array[u16], MAX_STACKS] = EMPTY

    @jit(inline=False)
    def find_stack(self, item: int) -> int:
        """The item's stack, or else an empty one, or else -1."""
        empty = -1
        for stack in range(MAX_STACKS):
            if self.counts[stack] > 0 and self.items[stack] == item:
                return stack
            if self.counts[stack] == 0 and empty < 0:
                empty = stack
        return empty

    @jit
    def count(self, item: int) -> int:
        stack = self.find_stack(item)
        return self.counts[stack] if stack >= 0 else 0

    @jit(inline=False)
    def add(self: Mut["Inventory"], item: int, count: int) -> int:
        """Add as many as fit, or for a negative count take as many as there are. Returns the change."""
        stack = self.find_stack(item)
        if stack < 0:
            return 0
        change = min(max(count, -self.counts[stack]), MAX_STACK_SIZE - self.counts[stack])
        self.items[stack] = item
        self.counts[stack] += change
        return change


@component
class Loot:
    position: Point
    count: u32
    item: u16
    rides: bool = True  # it lies on a platform, or is too new to know


@component
class Prop:
    position: Point
    prop: u16  # a row of `[props]`
    flying: bool = False
    rides: bool = True  # it lies on a platform, or is too new to know


@event
class GatherLoot:
    """Take all the loot within reach."""

    who: Entity
    reach: f32
    through_walls: bool = False


@event
class ThrowProp:
    """Grab the nearest prop that is in reach and in sight, and throw it ahead."""

    who: Entity
    reach: f32
    speed: f32
