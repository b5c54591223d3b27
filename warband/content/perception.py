"""Perception in content: `[perception]`, each kind's `senses`, and the table that they compile to."""

from collections.abc import Sequence

from warband.content.kinds import KINDS
from warband.content.rows import min_cosine, to_span
from warband.content.schema import Content, Model, Part, Settings, setting
from warband.content.tags import tag_names
from warband.ecs import Span, f32, i32, resource, struct, u16
from warband.spatial import Volume


class PerceptionSettings(Model):
    """What hides characters from one another. The zones are the level's volumes that have these tags."""

    night: bool = setting(False, "", "The whole level is dark.")
    dark_zone: str = setting("Zone.Dark", "", "Whoever is in one is in the dark.")
    smoke_zone: str = setting("Zone.Smoke", "", "Sight does not pass through one.")
    hazard_zone: str = setting("Zone.Hazard", "", "One can be smelt.")
    look_every: float = setting(0.4, "s", "Between updates. Too low: costly. Too high: slow.", gt=0, le=60)


class SenseSettings(Model):
    """The ranges of a kind's senses."""

    sight: float = setting(30.0, "m", "How far it sees.", ge=0, le=1000)
    sight_in_dark: float = setting(3.0, "m", "How far it sees one who is in the dark, unaided.", ge=0, le=1000)
    half_angle_deg: float = setting(70.0, "degrees", "How far to either side of where it faces.", ge=0, le=180)
    smell: float = setting(12.0, "m", "How far it smells, if it has that sense.", ge=0, le=1000)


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


PERCEPTION = Settings("perception", PerceptionSettings)
SENSES = Part(KINDS, "senses", SenseSettings)
