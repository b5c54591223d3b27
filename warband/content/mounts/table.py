"""The table that the mounts compile to. Most fields are the setting of the same name. Angles are in radians."""

import math
from collections.abc import Iterable
from dataclasses import fields
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Blocking
from warband.components.mounts.mount import MountEnvironment
from warband.components.mounts.rider import MAX_MOUNT_KINDS, NO_KIND
from warband.components.prefabs import CharacterPrefabs
from warband.content.core.schema import KINDS, Kind
from warband.content.mounts.schema import (
    CURRENTS,
    MOUNTS,
    RIDER,
    SKINS,
    AquaticSettings,
    FlyingSettings,
    FollowingSettings,
    GroundSettings,
    MountProfile,
    MountSettings,
    MovementContract,
    RiderSettings,
    TemperamentSettings,
    mount_kinds,
    top_speed,
)
from warband.content.movement import movement_settings_of
from warband.content.schema import Content, Model
from warband.content.tables import min_cosine
from warband.ecs import Point, Span, Vec3, f32, f64, heading, jit, resource, struct, u16, u64
from warband.spatial import Capsule, Level, Platform, Volume, VolumeKind

T = TypeVar("T")
ENTITLEMENT_WORDS = MAX_MOUNT_KINDS // 64  # 64-bit words in a set of entitlements


@struct
class GroundRule:
    jump_buffer: f32
    coyote_time: f32
    wading_pace: f32


@struct
class FlyingRule:
    take_off_speed: f32
    climb_speed: f32
    glide_speed: f32
    sink_speed: f32
    ceiling: f32
    crash_speed: f32
    crash_damage: f32


@struct
class AquaticRule:
    draught: f32
    shore_reach: f32


@struct
class GaitRule:
    walk_from: f32
    run_from: f32
    sprint_from: f32
    hysteresis: f32
    walk_stride: f32
    run_stride: f32
    sprint_stride: f32


@struct
class FollowingRule:
    distance: f32
    lost_beyond: f32
    patience: f32
    revived_health: f32


@struct
class TemperamentRule:
    sprint_time: f32
    rest_time: f32
    jump_stamina: f32
    second_wind: f32
    fright: f32
    calming_time: f32
    courage: f32
    fight_distance: f32
    bonding_time: f32
    stranger_agility: f32
    lame_from: f32
    injured_pace: f32
    healing_time: f32
    cliff: f32


@struct
class LandingRule:
    safe_speed: f32
    per_speed: f32


@struct
class MountRule:
    """One kind of mount, as kernels read it."""

    kind: u16
    mount_index: u16  # its index among the mount kinds
    profile: MountProfile
    contract: MovementContract
    blocking: Blocking
    radius: f32
    height: f32
    seat: Vec3
    envelope_radius: f32
    envelope_height: f32
    turn_footprint: f32
    top_speed: f32
    sprint_factor: f32  # times the top speed
    standing_turn: f32
    top_speed_turn: f32
    acceleration: f32
    braking: f32
    friction: f32  # the greater of its two
    jump_speed: f32
    air_control: f32
    step_height: f32
    walkable: f32  # the minimum upward component of a floor's normal
    summon_time: f32
    mounting_time: f32
    rein_in_time: f32
    dismounting_time: f32
    hard_landing: LandingRule
    gaits: GaitRule
    ground: GroundRule
    flying: FlyingRule
    aquatic: AquaticRule
    following: FollowingRule
    temperament: TemperamentRule

    @jit
    def seat_offset(self, yaw: f32) -> Vec3:
        if self.seat.x == 0 and self.seat.y == 0:
            return self.seat
        ahead = heading(yaw)
        return (ahead * self.seat.x + Vec3(ahead.y, -ahead.x, 0) * self.seat.y).with_z(self.seat.z)

    @jit
    def envelope(self, foot: Point) -> Capsule:
        return Capsule(foot, self.envelope_radius, self.envelope_height)


@resource
class MountTable:
    """The compiled mounts content."""

    rules: Span[MountRule]
    mount_indices: Span[u16]  # by `Body.kind`: its row of `rules`, or NO_KIND
    entitlements: Span[u64]  # `ENTITLEMENT_WORDS` for each kind: what it owns with no `OwnedMounts`
    skins: Span[u16]  # the kind that each is for
    volumes: Span[MountEnvironment]  # the mount rules of each of the level's volumes
    level_top: f64  # the height of the highest point of the level, or that a platform reaches
    seed: u64
    calm_time: f32
    reach: f32
    last_safe_within: f32
    travel_distance: f32
    recovery_time: f32

    @jit
    def rule_of(self, kind: int) -> MountRule:
        return self.rules[self.mount_indices[kind]]

    @jit
    def is_entitled_by_default(self, kind: int, mount_index: int) -> bool:
        return self.entitlements[kind * ENTITLEMENT_WORDS + (mount_index >> 6)] >> u64(mount_index & 63) & 1 != 0


@resource
class MountPrefabs:
    """The prefab of each kind of mount, by `MountRule.mount_index`."""

    characters: CharacterPrefabs = CharacterPrefabs()


def compile_mounts(content: Content, level: Level, seed: int) -> MountTable:
    kinds = content[KINDS]
    mounts = mount_kinds(content)
    indices = {name: mount_index for mount_index, name in enumerate(mounts)}
    riders = [kind.part(RIDER) or RiderSettings() for kind in kinds.values()]
    owned = [[indices[name] for name in (rider.summons, *rider.owns) if name] for rider in riders]
    return _from_settings(
        MountTable,
        content[MOUNTS],
        rules=[_compile_mount(kinds.row(name), indices[name], kinds[name], mount) for name, mount in mounts.items()],
        mount_indices=np.array([indices.get(name, NO_KIND) for name in kinds], np.uint16),
        entitlements=np.array([entitlement_words(each) for each in owned], np.uint64).ravel(),
        skins=np.array([kinds.row(skin.kind) for skin in content[SKINS].values()], np.uint16),
        volumes=[_compile_volume(volume, content) for volume in level.volumes],
        level_top=float(max([level.bounds[1][2], *map(_highest_point, level.platforms)])),
        seed=seed,
    )


def entitlement_words(indices: Iterable[int]) -> NDArray[np.uint64]:
    """The bit set of these mounts, as `OwnedMounts.entitled` holds it."""
    bits = np.zeros(MAX_MOUNT_KINDS, np.uint8)
    bits[list(indices)] = 1
    return np.packbits(bits, bitorder="little").view(np.uint64)


def _compile_mount(row: int, mount_index: int, kind: Kind, mount: MountSettings) -> MountRule:
    movement = movement_settings_of(kind)
    top = top_speed(kind, mount)
    derived = {
        "kind": row,
        "mount_index": mount_index,
        "contract": mount.contract,
        "seat": Vec3(*mount.seat),
        "envelope_radius": mount.envelope_radius or kind.radius,
        "top_speed": top,
        "sprint_factor": (mount.sprint_speed or top) / top,
        "standing_turn": math.radians(mount.standing_turn_deg),
        "top_speed_turn": math.radians(mount.flat_out_turn_deg),
        "walkable": min_cosine(movement.walkable_angle_deg),
        "friction": max(movement.ground_friction, movement.fluid_friction),
        "hard_landing": _from_settings(LandingRule, mount.hard_landing),
        "gaits": _from_settings(GaitRule, mount.gaits),
        "ground": _from_settings(GroundRule, mount.ground or GroundSettings()),
        "flying": _from_settings(FlyingRule, mount.flying or FlyingSettings()),
        "aquatic": _from_settings(AquaticRule, mount.aquatic or AquaticSettings()),
        "following": _from_settings(FollowingRule, mount.following or FollowingSettings()),
        "temperament": _from_settings(TemperamentRule, mount.temperament or TemperamentSettings()),
    }
    return _from_settings(MountRule, kind, movement, mount, **derived)


def _from_settings(rule: type[T], *settings: Model, **derived: object) -> T:
    """A rule whose fields are taken by name from `derived`, or else from the last of the settings that has them."""
    values = {name: value for each in settings for name, value in each} | derived
    return rule(**{field.name: values[field.name] for field in fields(rule)})  # type: ignore[arg-type]


def _compile_volume(volume: Volume, content: Content) -> MountEnvironment:
    if volume.kind == VolumeKind.WATER and volume.name in content[CURRENTS]:
        return MountEnvironment(current=Vec3(*content[CURRENTS][volume.name].velocity))
    tag = f"{volume.tag}." if volume.kind == VolumeKind.ZONE else ""
    return MountEnvironment(
        no_summon=tag.startswith("Zone.NoSummon."),
        force_dismount=tag.startswith("Zone.ForceDismount."),
        no_fly=tag.startswith("Zone.NoFly."),
    )


def _highest_point(platform: Platform) -> float:
    return float(platform.triangles[..., 2].max() + platform.path[:, 2].max(initial=0))
