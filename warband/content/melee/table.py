"""The table that melee weapons compile to."""

import numpy as np

from warband.components.abilities import Loadout
from warband.content.abilities.schema import EQUIPMENT
from warband.content.attributes import ATTRIBUTES
from warband.content.effects.schema import EFFECTS
from warband.content.melee.schema import MELEE, WEAPON, Slash, WeaponSettings
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, min_cosine, to_span
from warband.content.tags import tag_names
from warband.ecs import Span, Vec3, f32, f64, jit, resource, struct, u16
from warband.kernel import libm


@struct
class BladeKeyframe:
    """A compiled keyframe. Each socket is its angle left of forward, its distance from the axis, and its height."""

    at: f32
    start: Vec3
    end: Vec3


@struct
class SlashRule:
    """One `Slash`, as kernels read it."""

    keyframes: IndexRange
    reach: f32  # the furthest that a socket is from the body's axis
    max_socket_speed: f32  # metres per hit window
    damage_scale: f32
    lowest_tip: f32 = 0.0  # metres above the feet


@struct
class WeaponRule:
    """One piece of equipment's `WeaponSettings`, as kernels read them."""

    slashes: IndexRange = IndexRange()  # empty for equipment that is not a weapon
    finishers: IndexRange = IndexRange()
    range: f32 = 0.0
    min_cosine: f32 = 0.0
    stops_short: f32 = 0.0
    box_half_size: f32 = 0.0
    damage: f32 = 0.0
    lunge_ends: f32 = 0.0
    window_opens: f64 = 0.0
    window_closes: f64 = 0.0
    ends: f32 = 0.0
    effect: u16 = 0
    friendly_fire: bool = False


@resource
class MeleeTable:
    """The compiled melee content."""

    weapons: Span[WeaponRule]  # by row of the equipment
    slashes: Span[SlashRule]
    keyframes: Span[BladeKeyframe]
    flow_tiers: Span[f32]
    on_kill: Span[u16]  # effects
    on_whiff: Span[u16]
    on_countered: Span[u16]
    weakened: f32
    finisher_tag: u16
    counter_window: u16
    flow: u16  # attributes
    melee_damage: u16

    @jit
    def weapon_of(self, loadout: Loadout) -> int:
        """The weapon that a character equipped last, or `NO_INDEX`."""
        held = NO_INDEX
        for item in loadout.worn():
            if item < len(self.weapons) and self.weapons[item].slashes.end > 0:
                held = item
        return held


def _compile_slash(slash: Slash, keyframes: SpanBuilder[BladeKeyframe]) -> SlashRule:
    times = np.array([key.at for key in slash.keyframes])
    forward, right, up = np.array([(key.start, key.end) for key in slash.keyframes]).transpose(2, 0, 1)
    radius = np.vectorize(libm.hypot)(forward, right)
    angle = np.vectorize(libm.atan2)(-right, forward)
    angle = np.unwrap(np.where(radius > 0, angle, angle[:, ::-1]), axis=0)  # on the axis, follow the other socket
    arc = np.abs(np.diff(angle, axis=0)) * np.maximum(radius[1:], radius[:-1])
    travel = np.sqrt(arc**2 + np.diff(radius, axis=0) ** 2 + np.diff(up, axis=0) ** 2)
    sockets = np.stack([angle, radius, up], axis=-1)
    added = keyframes.add(
        BladeKeyframe(at, Vec3(*start), Vec3(*end)) for at, (start, end) in zip(times, sockets, strict=True)
    )
    return SlashRule(
        added, radius.max(), (travel.max(axis=1) / np.diff(times)).max(), slash.damage_scale, up[:, 1].min()
    )


def compile_melee(content: Content) -> MeleeTable:
    rules = content[MELEE]
    effect = content[EFFECTS].row
    slashes = SpanBuilder[SlashRule]()
    keyframes = SpanBuilder[BladeKeyframe]()

    def weapon_rule(weapon: WeaponSettings) -> WeaponRule:
        return WeaponRule(
            slashes=slashes.add(_compile_slash(slash, keyframes) for slash in weapon.slashes if not slash.finisher),
            finishers=slashes.add(_compile_slash(slash, keyframes) for slash in weapon.slashes if slash.finisher),
            range=weapon.range,
            min_cosine=min_cosine(weapon.half_angle_deg),
            stops_short=weapon.stops_short,
            box_half_size=weapon.box_half_size,
            damage=weapon.damage,
            lunge_ends=weapon.lunge_ends,
            window_opens=weapon.window_opens,
            window_closes=weapon.window_closes,
            ends=weapon.ends,
            effect=effect(weapon.effect),
            friendly_fire=rules.friendly_fire,
        )

    parts = (equipment.part(WEAPON) for equipment in content[EQUIPMENT].values())
    return MeleeTable(
        weapons=to_span(WeaponRule, [weapon_rule(weapon) if weapon else WeaponRule() for weapon in parts]),
        slashes=to_span(SlashRule, slashes),
        keyframes=to_span(BladeKeyframe, keyframes),
        flow_tiers=to_span(f32, rules.flow_tiers),
        on_kill=to_span(u16, map(effect, rules.on_kill)),
        on_whiff=to_span(u16, map(effect, rules.on_whiff)),
        on_countered=to_span(u16, map(effect, rules.on_countered)),
        weakened=rules.weakened,
        finisher_tag=tag_names(content).row("State.Melee.Finishers"),
        counter_window=effect("counter_window"),
        flow=content[ATTRIBUTES].row("flow"),
        melee_damage=content[ATTRIBUTES].row("melee_damage"),
    )
