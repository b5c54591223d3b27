"""The schema of mounts: the `mount` and `rider` parts of a kind, skins, currents, and the rules for all mounts."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from warband.components.mounts.rider import MAX_MOUNT_KINDS
from warband.content.abilities.schema import CHARACTER, EQUIPMENT, FallDamage
from warband.content.core.schema import KINDS, MOUNT_PART, RIDER_PART, Kind
from warband.content.documents import KeyPath
from warband.content.movement import MAX_SPEED, MovementSettings, movement_settings_of
from warband.content.references import Ref
from warband.content.schema import Content, Model, Part, Section, Settings, setting
from warband.kernel import libm

KindName = Annotated[str, Ref("kinds")]
_Speed = Annotated[float, Field(ge=-MAX_SPEED, le=MAX_SPEED)]
_Violations = Iterator[tuple[KeyPath, str]]
_MAX_SETTING = 1e6


class MountProfile(StrEnum):
    """How much state a mount has: none beyond a ride, a persistent record, or a temperament too."""

    EPHEMERAL_UTILITY = "ephemeral_utility"
    PERSISTENT_COMPANION = "persistent_companion"
    DEEP_ANIMAL = "deep_animal"


class MovementContract(StrEnum):
    """A mount's type of locomotion."""

    GROUND = "ground"
    FLYING = "flying"
    AQUATIC = "aquatic"


def _positive_setting(default: float, unit: str, description: str) -> Any:
    return setting(default, unit, description, gt=0, le=_MAX_SETTING)


def _seconds_setting(default: float, description: str) -> Any:
    return setting(default, "s", description, le=_MAX_SETTING)


def _fraction_setting(default: float, description: str) -> Any:
    return setting(default, "", description, ge=0, le=1)


class GroundSettings(Model):
    """The settings of a ground mount, which runs and jumps."""

    jump_buffer: float = _seconds_setting(
        0.15, "How long before it lands a press of jump counts. Too low: lost presses."
    )
    coyote_time: float = _seconds_setting(
        0.12, "How long after leaving a ledge it can still jump. Too high: jumps on air."
    )
    wading_pace: float = _fraction_setting(0.4, "Its speed factor in water that is almost deep enough to swim in.")


class FlyingSettings(Model):
    """The settings of a flying mount, which walks, takes off on `jump`, and flies at its movement's `fly_speed`."""

    take_off_speed: float = _positive_setting(
        6.0, "m/s", "Upward speed as it leaves the floor. Too low: lands again at once."
    )
    climb_speed: float = _positive_setting(6.0, "m/s", "How fast the stick's `up` takes it up or down.")
    glide_speed: float = _positive_setting(10.0, "m/s", "Its forward speed with no stick.")
    sink_speed: float = _positive_setting(2.0, "m/s", "How fast it loses height then. Too low: never comes down.")
    ceiling: float = _positive_setting(60.0, "m", "How far it can fly above the top of the level and its platforms.")
    crash_speed: float = _positive_setting(10.0, "m/s", "Losing more speed than this in one impact throws the rider.")
    crash_damage: float = setting(25.0, "health", "What that costs the rider.", ge=0, le=_MAX_SETTING)


class AquaticSettings(Model):
    """The settings of an aquatic mount, which swims at its movement's `swim_speed` and never leaves the water."""

    draught: float = _positive_setting(
        0.8, "m", "The least depth that it swims into. Too high: stops far from the shore."
    )
    shore_reach: float = _positive_setting(1.5, "m", "How far beyond its nose the rider can step ashore.")


class GaitSettings(Model):
    """Gait thresholds, as fractions of its top speed without sprinting. Gait never sets speed."""

    walk_from: float = _positive_setting(0.03, "", "Slower than this it is idle.")
    run_from: float = _positive_setting(0.45, "", "Slower than this it walks.")
    sprint_from: float = _positive_setting(1.15, "", "Slower than this it runs.")
    hysteresis: float = _fraction_setting(0.08, "It keeps a gait until it is this fraction slower. Too low: flickers.")
    walk_stride: float = _positive_setting(1.8, "m", "The distance that one cycle of the walk covers.")
    run_stride: float = _positive_setting(4.0, "m", "The same for the run.")
    sprint_stride: float = _positive_setting(6.0, "m", "The same for the sprint.")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if not self.walk_from < self.run_from < self.sprint_from:
            raise ValueError("`walk_from`, `run_from` and `sprint_from` must rise in that order.")
        return self


class FollowingSettings(Model):
    """How a companion keeps up with its owner."""

    distance: float = _positive_setting(3.0, "m", "How near it comes. Too low: gets in the way.")
    lost_beyond: float = _positive_setting(50.0, "m", "Further from its owner than this, it is recovered.")
    patience: float = _seconds_setting(
        4.0, "How long it may be stuck, or take to come when called, before it is recovered."
    )
    revived_health: float = setting(0.5, "", "Its health fraction when called after dying.", gt=0, le=1)


class TemperamentSettings(Model):
    """A deep animal's stamina, fear, bond and injury, each of which runs from 0 to 1."""

    sprint_time: float = _positive_setting(8.0, "s", "How long full stamina lasts at a sprint.")
    rest_time: float = _positive_setting(12.0, "s", "How long it takes to get it all back.")
    jump_stamina: float = _fraction_setting(0.15, "What a jump costs.")
    second_wind: float = _fraction_setting(0.3, "Once exhausted, it needs this much before it sprints or jumps again.")
    fright: float = _fraction_setting(0.02, "The fear from each point of damage to it or its rider.")
    calming_time: float = _positive_setting(10.0, "s", "How long full fear takes to pass.")
    courage: float = _fraction_setting(0.3, "With more fear than this, and no bond, it refuses a fight or a rider.")
    fight_distance: float = _positive_setting(6.0, "m", "While afraid, it goes no nearer than this to an enemy.")
    bonding_time: float = _positive_setting(600.0, "s", "The time under its rider that makes a full bond.")
    stranger_agility: float = _fraction_setting(0.6, "The factor on its turning rates with no bond.")
    lame_from: float = _fraction_setting(
        0.75, "With this much injury it refuses a rider. Injury is the fraction of health lost."
    )
    injured_pace: float = _fraction_setting(0.5, "Its speed factor at full injury.")
    healing_time: float = _positive_setting(300.0, "s", "How long full injury takes to heal.")
    cliff: float = _positive_setting(2.5, "m", "It refuses a drop of more than this.")


class MountSettings(Model):
    """The mount properties of a kind."""

    profile: MountProfile = setting(..., "", "Whether it outlasts a ride, and whether it has a temperament.")
    rig: str = setting("", "", "The skeleton that its skins must be made for, as the host game names it.")
    seat: tuple[float, float, float] = setting((0, 0, 0.94), "m", "The rider's feet: [forward, right, up] of its own.")
    envelope_radius: float | None = setting(None, "m", "Of mount and rider. By default it is its own.", gt=0, le=10)
    envelope_height: float = setting(2.7, "m", "Of mount and rider: the headroom at doors and summons.", gt=0, le=40)
    turn_footprint: float = _positive_setting(
        1.2, "m", "The radius of the ground that it needs to turn on, for planning."
    )
    sprint_speed: float | None = setting(None, "m/s", "Top speed while sprinting, if it can.", gt=0, le=MAX_SPEED)
    standing_turn_deg: float = _positive_setting(360.0, "degrees/s", "How fast it turns on the spot.")
    flat_out_turn_deg: float = _positive_setting(90.0, "degrees/s", "How fast it turns at its highest speed.")
    summon_time: float = _seconds_setting(0.1, "From the request to the rider being seated.")
    mounting_time: float = _seconds_setting(0.2, "From then until it is `mounted`.")
    rein_in_time: float = _seconds_setting(0.2, "From a request to dismount to the rider stepping down.")
    dismounting_time: float = _seconds_setting(0.1, "From then until it is `on_foot`.")
    hard_landing: FallDamage = setting({"safe_speed": 10}, "", "What landing too fast costs the rider.")
    gaits: GaitSettings = setting({}, "", "Its gaits, for animation.")
    ground: GroundSettings | None = setting(None, "", "The ground contract, which is the default.")
    flying: FlyingSettings | None = setting(None, "", "The flying contract.")
    aquatic: AquaticSettings | None = setting(None, "", "The aquatic contract.")
    following: FollowingSettings | None = setting(None, "", "For a `persistent_companion` or a `deep_animal`.")
    temperament: TemperamentSettings | None = setting(None, "", "For a `deep_animal`.")

    @property
    def contract(self) -> MovementContract:
        if self.flying:
            return MovementContract.FLYING
        return MovementContract.AQUATIC if self.aquatic else MovementContract.GROUND

    @property
    def is_persistent(self) -> bool:
        return self.profile != MountProfile.EPHEMERAL_UTILITY

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if len(given := [name for name in MovementContract if getattr(self, name)]) > 1:
            raise ValueError(f"it has both `{given[0]}` and `{given[1]}`. Keep one; `unset` drops an inherited one.")
        if self.following and not self.is_persistent:
            raise ValueError("an `ephemeral_utility` does not follow. Remove `following`, or change the `profile`.")
        if self.temperament and self.profile != MountProfile.DEEP_ANIMAL:
            raise ValueError("only a `deep_animal` has a `temperament`. Remove it, or change the `profile`.")
        return self


class RiderSettings(Model):
    """The mounts that a kind owns before any record is loaded."""

    summons: KindName | None = setting(None, "", "The mount that `mount` summons. It is entitled to this one.")
    skin: Annotated[str, Ref("skins")] | None = setting(None, "", "That mount's skin.")
    owns: tuple[KindName, ...] = setting((), "", "Other mounts that it is entitled to.")
    sprint: Literal["hold", "toggle"] = setting("hold", "", "Whether sprint is held, or switched by each press.")


class Skin(Model):
    """A cosmetic variant of a mount. The engine only passes its name to the host."""

    kind: KindName = setting(..., "", "The mount that it is for.")
    rig: str = setting("", "", "The skeleton that it is made for, which must be that mount's `rig`.")
    name: str = setting("", "", "Its name, for players.")
    looks: dict[str, str] = setting({}, "", "Its mesh, materials and sounds, as the host game names them.")

    @model_validator(mode="before")
    @classmethod
    def _check_only_cosmetic(cls, given: object) -> object:
        gameplay = {"mount", "movement", "character", *Kind.model_fields, *MountSettings.model_fields}
        gameplay |= set(MovementSettings.model_fields)
        if isinstance(given, dict) and (keys := gameplay.intersection(given) - {"description", *cls.model_fields}):
            raise ValueError(f"`{min(keys)}` would change gameplay, and a skin changes looks only. Make a new kind.")
        return given


class WaterCurrent(Model):
    """The flow of each water volume that has this entry's name as its `name`."""

    velocity: tuple[_Speed, _Speed, _Speed] = setting(..., "m/s", "How fast it carries an aquatic mount along.")


class SharedMountSettings(Model):
    """The rules that all mounts share."""

    calm_time: float = _seconds_setting(3.0, "How long after dealing or taking damage nobody can mount.")
    reach: float = _positive_setting(2.0, "m", "The widest gap across which a standing mount can be mounted.")
    last_safe_within: float = _positive_setting(5.0, "m", "The furthest that an exit to the last safe spot may be.")
    travel_distance: float = _positive_setting(
        10.0, "m", "Placing a ridden mount further away than this ends the ride."
    )
    eye_height: float = _fraction_setting(0.93, "How far up a standing body its view anchor is.")
    recovery_time: float = _seconds_setting(
        0.5, "How long a rider that went to the recovery anchor stays `recovering`."
    )


def mount_kinds(content: Content) -> dict[str, MountSettings]:
    """Each kind that is a mount, in the order of its bit among a rider's entitlements."""
    return {name: mount for name, kind in content[KINDS].items() if (mount := kind.part(MOUNT))}


def top_speed(kind: Kind, mount: MountSettings) -> float:
    """A mount's top speed without sprinting, in its own type of locomotion."""
    movement = movement_settings_of(kind)
    return movement.fly_speed if mount.flying else movement.swim_speed if mount.aquatic else movement.walk_speed


def _check_shapes(kind: Kind, mount: MountSettings) -> _Violations:
    radius = mount.envelope_radius or kind.radius
    forward, right, up = mount.seat
    if radius < kind.radius:
        yield ("envelope_radius",), f"is less than the mount's own radius of {kind.radius}. Raise it."
    if mount.envelope_height < (min_height := max(kind.height, 2 * radius)):
        yield ("envelope_height",), f"does not hold the mount itself. Raise it to {min_height:g} or more."
    if libm.hypot(forward, right) > radius or not 0 <= up <= mount.envelope_height:
        yield ("seat",), f"is outside the envelope, of radius {radius} and height {mount.envelope_height}. Move it in."
    if mount.aquatic and mount.aquatic.draught < 0.6 * kind.height:
        yield ("aquatic", "draught"), f"is too shallow for it to swim in. Give {0.6 * kind.height:g} or more."


def _check_profile(content: Content, kind: Kind, mount: MountSettings) -> _Violations:
    character = kind.part(CHARACTER)
    if mount.is_persistent and not character:
        yield ("profile",), f"a `{mount.profile}` has health. Give the kind a `character` table."
    if character and not mount.is_persistent:
        yield ("profile",), "an `ephemeral_utility` has no health. Remove the kind's `character` table."
    worn = [content[EQUIPMENT][name] for name in character.equipment.values()] if character else []
    if character and (character.effects or any(item.effects for item in worn)):
        yield ("profile",), "a companion is rebuilt from its record, and starts with no `effects`. Remove them."


def _check_mounts(content: Content) -> _Violations:
    for number, (name, mount) in enumerate(mount_kinds(content).items()):
        kind = content[KINDS][name]
        here = ("kinds", name, "mount")
        for key, message in (*_check_shapes(kind, mount), *_check_profile(content, kind, mount)):
            yield (*here, *key), message
        if (top := top_speed(kind, mount)) == 0:
            yield here, f"a {mount.contract} mount with a top speed of 0 cannot move. Raise it in `movement`."
        if mount.sprint_speed and mount.sprint_speed < top:
            yield (*here, "sprint_speed"), f"is less than its top speed of {top:g}. Raise it."
        if number == MAX_MOUNT_KINDS:
            yield here, f"at most {MAX_MOUNT_KINDS:,} kinds can be mounts. Make some of them skins."


def _check_riders(content: Content) -> _Violations:
    mounts = mount_kinds(content)
    for name, kind in content[KINDS].items():
        if not (rider := kind.part(RIDER)):
            continue
        here = ("kinds", name, "rider")
        if name in mounts or not kind.part(CHARACTER):
            yield here, "only a kind with a `character` table, and no `mount` table, can ride. Remove this."
        for key, owned in [(("summons",), rider.summons), *((("owns", n), each) for n, each in enumerate(rider.owns))]:
            if owned and owned not in mounts:
                yield (*here, *key), f"{owned!r} is no mount. Give that kind a `mount` table, or name another."
        if rider.skin and (fits := content[SKINS][rider.skin].kind) != rider.summons:
            yield (*here, "skin"), f"is a skin for {fits!r}, which is not what it `summons`. Name another."


def _check_skins(content: Content) -> _Violations:
    for name, skin in content[SKINS].items():
        if not (mount := content[KINDS][skin.kind].part(MOUNT)):
            yield ("skins", name, "kind"), f"{skin.kind!r} is no mount. Name a kind that has a `mount` table."
        elif skin.rig != mount.rig:
            yield ("skins", name, "rig"), f"does not fit {skin.kind!r}, whose `rig` is {mount.rig!r}."


MOUNT = Part(KINDS, MOUNT_PART, MountSettings, _check_mounts)
RIDER = Part(KINDS, RIDER_PART, RiderSettings, _check_riders)
SKINS = Section("skins", Skin, _check_skins)
CURRENTS = Section("currents", WaterCurrent)
MOUNTS = Settings("mounts", SharedMountSettings)
