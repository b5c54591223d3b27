"""The schema of powers: the parts of an ability that act on the world, such as `[abilities.push.burst]`."""

from collections.abc import Iterator

from warband.content.abilities.schema import ABILITIES, CHARACTER, AbilitySettings
from warband.content.actions import ActionName
from warband.content.core.schema import KINDS
from warband.content.documents import KeyPath
from warband.content.effects.schema import EffectName, check_no_caller_inputs, check_takes_only_amount
from warband.content.perks import HealOverrides, SquadOverrides, all_perks
from warband.content.schema import Content, M, Model, Part, setting
from warband.content.tags import TagRef, tag_index
from warband.errors import did_you_mean


class BurstSettings(Model):
    """An area attack, which damages and knocks back nearby characters in line of sight."""

    radius: float = setting(4.0, "m", "How far it reaches.", gt=0, le=100)
    half_angle_deg: float = setting(180.0, "degrees", "How far to either side of ahead.", ge=0, le=180)
    nearest_only: bool = setting(False, "", "It hits one, and not all.")
    hits_allies: bool = setting(False, "", "It hits allies too.")
    damage: float = setting(10.0, "health", "The effect's amount.", ge=0)
    effect: EffectName = setting("damage", "", "Applied to each victim.")
    also: tuple[EffectName, ...] = setting((), "", "Applied to each victim too.")
    push: float = setting(0.0, "m/s", "The speed of the knock-back.", ge=0, le=1000)
    lift: float = setting(0.0, "m/s", "Their upward speed, which keeps them flying.", ge=0, le=1000)


class HealSettings(HealOverrides):
    """An area heal, of its owner and nearby allies."""

    effect: EffectName = setting("heal", "", "Applied to each, with its `amount`.")
    vehicles_with: TagRef | None = setting(None, "", "An owner with this tag heals vehicles and companion mounts too.")


class SquadSettings(SquadOverrides):
    """A summoned squad of allies, who fight for a while and then despawn."""

    brain: str = setting("recruit", "", "What steers them. With the brains off, they stand.")
    radius: float = setting(1.5, "m", "How far from the owner they appear.", gt=0, le=100)


class PullSettings(Model):
    """A pickup of nearby loot, even through walls."""

    radius: float = setting(10.0, "m", "How far it reaches.", gt=0, le=1000)


class ThrowSettings(Model):
    """A throw of the nearest prop in sight, straight ahead."""

    radius: float = setting(8.0, "m", "How far it reaches.", gt=0, le=1000)
    speed: float = setting(25.0, "m/s", "How fast the prop flies.", gt=0, le=1000)


class TeleportSettings(Model):
    """A teleport. The first two uses each place an anchor at the owner. Later ones move it to the further anchor."""

    seconds: float = setting(15.0, "s", "How long the anchors last, from when the latest was placed.", gt=0)


class ComboSettings(Model):
    """A combination of actions that also triggers the ability."""

    actions: tuple[ActionName, ...] = setting(..., "", "The last is pressed while the rest are down.", min_length=2)


def part_with_overrides(content: Content, ability: AbilitySettings, part: Part[M]) -> M | None:
    """A part of an ability, with the overrides of each perk whose tag the ability requires."""
    settings = ability.part(part)
    if settings is None:
        return None
    for perk in all_perks(content):
        if perk.tag in ability.requires.all:
            settings = settings.model_copy(update=perk.overrides_for(part.name))
    return settings


def _check_powers(content: Content) -> Iterator[tuple[KeyPath, str]]:
    brains = content.sections().get("brains")
    for name, ability in content[ABILITIES].items():
        here = ("abilities", name)
        if burst := ability.part(BURST):
            yield from check_takes_only_amount(content, (*here, "burst", "effect"), burst.effect)
            yield from check_no_caller_inputs(content, (*here, "burst", "also"), burst.also)
        if heal := ability.part(HEAL):
            yield from check_takes_only_amount(content, (*here, "heal", "effect"), heal.effect)
            mentioned = [heal.vehicles_with] if heal.vehicles_with else []
            yield from tag_index(content).check_defined([((*here, "heal", "vehicles_with"), mentioned)])
        if squad := part_with_overrides(content, ability, SQUAD):
            if brains is not None and squad.brain not in brains:
                yield (*here, "squad", "brain"), f"there is no such brain. {did_you_mean(squad.brain, brains)}"
            if not content[KINDS][squad.kind].part(CHARACTER):
                yield (*here, "squad", "kind"), f"a {squad.kind!r} is no character. Name a kind that is."


BURST = Part(ABILITIES, "burst", BurstSettings, _check_powers)
HEAL = Part(ABILITIES, "heal", HealSettings)
SQUAD = Part(ABILITIES, "squad", SquadSettings)
PULL = Part(ABILITIES, "pull", PullSettings)
THROW = Part(ABILITIES, "throw", ThrowSettings)
TELEPORT = Part(ABILITIES, "teleport", TeleportSettings)
COMBO = Part(ABILITIES, "combo", ComboSettings)
