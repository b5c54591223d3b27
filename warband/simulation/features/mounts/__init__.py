"""The mounts feature: summoning, riding and dismounting; companions; and what each rider owns."""

import numpy as np
from numpy.typing import NDArray

from warband.components.mounts.mount import (
    NO_SKIN,
    AquaticMount,
    Balked,
    Companion,
    FlyingMount,
    GroundMount,
    HeadroomCache,
    Mount,
    RequestKind,
    Temper,
)
from warband.components.mounts.rider import (
    NO_KIND,
    Dismounted,
    ExitWay,
    Mounted,
    MountOutcome,
    MountRequest,
    OwnedMounts,
    Rider,
    RideSession,
    SessionChanged,
)
from warband.content import KINDS, Content
from warband.content.abilities.schema import CHARACTER
from warband.content.loading.files import builtin_file
from warband.content.mounts.schema import (
    CURRENTS,
    MOUNT,
    MOUNTS,
    RIDER,
    SKINS,
    MountProfile,
    MovementContract,
    RiderSettings,
    mount_kinds,
)
from warband.content.mounts.table import MountPrefabs, compile_mounts
from warband.ecs import code_of
from warband.errors import UsageError
from warband.simulation.character_prefabs import character_components, pack_characters
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.features.mounts.invariants import validate_mounts
from warband.simulation.renumbering import Renumbering, stored_records
from warband.simulation.sharing import Sharing
from warband.systems.mounts.interruptions import detect_interruptions, remove_mounted_effect
from warband.systems.mounts.lifecycle import end_interrupted_rides, open_sessions, run_lifecycle
from warband.systems.mounts.transitions import compile_lifecycle
from warband.systems.order import systems_of

_CLIENT_REQUESTS = (
    RequestKind.SUMMON,
    RequestKind.MOUNT,
    RequestKind.DISMOUNT,
    RequestKind.DISMISS,
    RequestKind.ATTACK,
    RequestKind.INTERACT,
)

_CONTRACT_COMPONENTS = {
    MovementContract.GROUND: GroundMount,
    MovementContract.FLYING: FlyingMount,
    MovementContract.AQUATIC: AquaticMount,
}
_PROFILE_COMPONENTS = {
    MountProfile.EPHEMERAL_UTILITY: (),
    MountProfile.PERSISTENT_COMPANION: (Companion,),
    MountProfile.DEEP_ANIMAL: (Companion, Temper),
}


def _validate_request(context: Context, request: np.void) -> None:
    """Validates a request, and marks its id as issued, so that a correction never makes a client reuse one."""
    if request["ask"] not in map(code_of, _CLIENT_REQUESTS):
        raise UsageError(f"A client cannot make that mount request. Choose from {', '.join(_CLIENT_REQUESTS)}.")
    if request["id"] < 1 or request["side"] not in map(code_of, (ExitWay.LEFT, ExitWay.RIGHT)):
        raise UsageError("A client's mount request needs an id from 1, and the left or the right side.")
    if context.world.has(int(request["who"]), Rider):
        rider = context.world.get(int(request["who"]), Rider)
        rider.last_issued_id = max(rider.last_issued_id, int(request["id"]))


def _components(context: Context, spawn: Spawn) -> list[object]:
    if mount := spawn.kind.part(MOUNT):
        if spawn.brain is not None:
            raise UsageError(f"A mount is steered through its lease, so it takes no `brain={spawn.brain!r}`.")
        return [
            Mount(),
            HeadroomCache(),
            _CONTRACT_COMPONENTS[mount.contract](),
            *(component() for component in _PROFILE_COMPONENTS[mount.profile]),
        ]
    if not spawn.kind.part(CHARACTER):
        return []
    rider = spawn.kind.part(RIDER) or RiderSettings()
    summons = context.content[KINDS].row(rider.summons) if rider.summons else NO_KIND
    skin = context.content[SKINS].row(rider.skin) if rider.skin else NO_SKIN
    return [Rider(sprint_toggles=rider.sprint == "toggle", summons=summons, skin=skin)]


def _spawned(context: Context, spawn: Spawn, ids: NDArray[np.int64]) -> None:
    if spawn.kind.part(MOUNT):
        places = spawn.positions
        context.world.write(
            ids, Mount, seat=places, yaw=spawn.yaws, recent_safe_position=places, last_safe_position=places
        )


def _build_prefabs(context: Context) -> None:
    mounts = (character_components(context, kind, None) for kind in mount_kinds(context.content))
    context.set_table(MountPrefabs(pack_characters(context, mounts)))


def _despawning(context: Context, ids: NDArray[np.int64]) -> None:
    """Despawns each rider's companion too, and the mount under it unless that is an unowned companion."""
    world = context.world
    ridden = world.read(ids[world.has(ids, RideSession)], RideSession)["mount"]
    ridden = ridden[world.is_alive(ridden)]
    world.write(ridden, Mount, rider=0)
    owned = world.read(ids[world.has(ids, OwnedMounts)], OwnedMounts)["active_companion"]
    dependants = np.setdiff1d(np.union1d(ridden[~world.has(ridden, Companion)], owned), ids)
    world.despawn(dependants[world.is_alive(dependants)])


def _upgraded(context: Context, old: Content) -> None:
    kinds = Renumbering(mount_kinds(old), mount_kinds(context.content), "kind of mount")
    for owned_mounts in stored_records(context.world, OwnedMounts):
        kinds.remap_bits(owned_mounts["entitled"])


MOUNTS_FEATURE = Feature(
    "mounts",
    systems=systems_of("mounts"),
    sections=[MOUNTS, MOUNT, RIDER, SKINS, CURRENTS],
    files=[builtin_file("mounts/mounts.toml")],
    tables=lambda context: [compile_mounts(context.content, context.level, context.seed), compile_lifecycle()],
    started=_build_prefabs,
    reloaded=_build_prefabs,
    components=_components,
    spawned=_spawned,
    despawning=_despawning,
    upgraded=_upgraded,
    validate=validate_mounts,
    events={
        "mounted": Mounted,
        "dismounted": Dismounted,
        "mount_outcome": MountOutcome,
        "session_changed": SessionChanged,
        "balked": Balked,
    },
    sharing=Sharing(
        server_only=[open_sessions, run_lifecycle, detect_interruptions, end_interrupted_rides, remove_mounted_effect],
        belongings={RideSession: "mount", OwnedMounts: "active_companion"},
        private=[MountOutcome],
        requests={MountRequest: _validate_request},
    ),
)
