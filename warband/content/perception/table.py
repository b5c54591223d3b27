"""The table that senses and the level's zones compile to."""

from collections.abc import Sequence

from warband.content.core.schema import KINDS
from warband.content.perception.schema import PERCEPTION, SENSES, SenseSettings
from warband.content.schema import Content
from warband.content.tables import min_cosine, to_span
from warband.content.tags import tag_names
from warband.ecs import Span, f32, i32, resource, struct, u16
from warband.spatial import Volume


@struct
class SenseRule:
    """One kind's `SenseSettings`, as kernels read them."""

    sight: f32
    sight_in_dark: f32
    min_cosine: f32
    smell: f32


@struct
class ZoneRule:
    """How one volume affects sight."""

    dark: bool
    smoke: bool


@resource
class PerceptionTable:
    """The compiled perception content."""

    kinds: Span[SenseRule]
    zones: Span[ZoneRule]  # by the level's volumes
    look_every: i32  # ticks
    night: bool
    has_darkness: bool
    has_smoke: bool
    night_vision: u16  # tags
    thermal_vision: u16
    smell: u16


def compile_perception(content: Content, volumes: Sequence[Volume], tick_rate: float) -> PerceptionTable:
    rules = content[PERCEPTION]
    tag = tag_names(content).row
    zones = [ZoneRule(each.tag == rules.dark_zone, each.tag == rules.smoke_zone) for each in volumes]
    kinds = [
        SenseRule(each.sight, each.sight_in_dark, min_cosine(each.half_angle_deg), each.smell)
        for each in (kind.part(SENSES) or SenseSettings() for kind in content[KINDS].values())
    ]
    return PerceptionTable(
        kinds=to_span(SenseRule, kinds),
        zones=to_span(ZoneRule, zones),
        look_every=max(round(rules.look_every * tick_rate), 1),
        night=rules.night,
        has_darkness=any(zone.dark for zone in zones),
        has_smoke=any(zone.smoke for zone in zones),
        night_vision=tag("State.Sense.Night"),
        thermal_vision=tag("State.Sense.Thermal"),
        smell=tag("State.Sense.Smell"),
    )
