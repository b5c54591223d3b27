"""The powers feature: abilities that push, punch, heal, summon, pull, throw and teleport."""

from warband.components.powers import Anchored, Teleported
from warband.content.abilities.schema import ABILITIES
from warband.content.loading.files import builtin_file
from warband.content.powers.schema import (
    BURST,
    COMBO,
    HEAL,
    PULL,
    SQUAD,
    TELEPORT,
    THROW,
    SquadSettings,
    part_with_overrides,
)
from warband.content.powers.table import SquadPrefabs, compile_powers
from warband.simulation.character_prefabs import character_components, pack_characters
from warband.simulation.context import Context
from warband.simulation.feature import Feature
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of
from warband.systems.powers import areas, squads


def _member_components(context: Context, squad: SquadSettings) -> list[object]:
    return character_components(context, squad.kind, squad.brain if "brains" in context.features else None)


def _build_prefabs(context: Context) -> None:
    squads = (part_with_overrides(context.content, ability, SQUAD) for ability in context.content[ABILITIES].values())
    members = (_member_components(context, squad) if squad else () for squad in squads)
    context.set_table(SquadPrefabs(pack_characters(context, members)))


POWERS_FEATURE = Feature(
    "powers",
    systems=systems_of("powers"),
    sections=[BURST, HEAL, SQUAD, PULL, THROW, TELEPORT, COMBO],
    files=[builtin_file("powers/powers.toml")],
    joint_files={("skills",): builtin_file("powers/active_skills.toml")},
    tables=lambda context: [compile_powers(context.content)],
    started=_build_prefabs,
    reloaded=_build_prefabs,
    events={"anchored": Anchored, "teleported": Teleported},
    sharing=Sharing(
        server_only=[
            areas.apply_burst,
            areas.apply_area_heal,
            areas.request_pull_and_throw,
            squads.despawn_squad_members,
            squads.summon_squad,
            squads.place_squad_member,
        ]
    ),
)
