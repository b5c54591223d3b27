"""What an order to a slot in a formation adds to a `Goal`. Each applies only while that goal is the slot."""

from warband.ecs import Point, component, f32


@component
class FormationSlot:
    """The way to face on arrival."""

    position: Point = Point(0, 0, 0)
    yaw: f32 = 0.0


@component
class FormationCentre:
    """A point that must be reachable for the order to stand. It is tested at first, and when the level changes."""

    position: Point = Point(0, 0, 0)
    is_due: bool = True
    has_been_tested: bool = False
