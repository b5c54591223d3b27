"""The table that navigation's content compiles to."""

from warband.content.core.schema import KINDS, Kind, climb_speed_of
from warband.content.movement import movement_settings_of
from warband.content.schema import Content
from warband.content.tables import to_span
from warband.ecs import Span, f32, resource, struct


@struct
class NavigationRule:
    """What a route must know of a kind, besides its agent size."""

    takes_off: bool  # it flies once `jump` is pressed, and lands by itself
    climb_ratio: f32  # of the speeds that a full stick gives it in flight, upwards and forwards


@resource
class NavigationTable:
    kinds: Span[NavigationRule]  # by `Body.kind`


def _compile_kind(kind: Kind) -> NavigationRule:
    climb_speed, fly_speed = climb_speed_of(kind), movement_settings_of(kind).fly_speed
    takes_off = climb_speed > 0 and fly_speed > 0
    return NavigationRule(takes_off, climb_speed / fly_speed if takes_off else 1.0)


def compile_navigation(content: Content) -> NavigationTable:
    return NavigationTable(to_span(NavigationRule, map(_compile_kind, content[KINDS].values())))
