"""Character members of riders and mounts: the session and its requests, ownership, and a mount's state."""

from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.body import Body, Transform
from warband.components.goal import Goal
from warband.components.mounts.mount import (
    NO_SKIN,
    BalkReason,
    Companion,
    CompanionOrder,
    Gait,
    Mount,
    RequestKind,
    Temper,
)
from warband.components.mounts.rider import (
    ANY_REVISION,
    NO_KIND,
    VIEW_BLEND_SECONDS,
    ExitWay,
    FailureReason,
    MountRequest,
    OwnedMounts,
    RequestStatus,
    Rider,
    RideSession,
    SessionState,
)
from warband.content import KINDS, Names
from warband.content.mounts.schema import MOUNTS, SKINS
from warband.content.mounts.table import entitlement_words
from warband.errors import UsageError
from warband.simulation import batch_arguments
from warband.simulation.command_order import EFFECT_COMMANDS
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.features.mounts.ownership import mount_names, read_owned_mounts, write_owned_mounts
from warband.simulation.features.mounts.records import load_record, save_record
from warband.simulation.features.mounts.sessions import Diagnosis, diagnose, session_from_row
from warband.simulation.members.base import Members, batch_method, batch_property, entity_property, to_vector
from warband.simulation.members.results import Records, build_records, codes_to_names

_REQUEST_NAMES = Names("request", ["summon", "mount", "dismount", "dismiss", "attack", "interact", "forced", "travel"])
_SIDE_NAMES = Names("side", [ExitWay.LEFT, ExitWay.RIGHT])
_SPRINT_MODE_NAMES = Names("way to sprint", ["hold", "toggle"])
_ORDER_NAMES = Names("order", CompanionOrder)


class MountMembers(EffectMembers):
    __slots__ = ()

    @batch_property(session_from_row)
    def session(self) -> Records:
        """Its `state` and `revision`, and the `outcome` of the last request to end. One that cannot ride is on foot."""
        rider = self._read_or_zeros(Rider, "session")
        outcome = build_records(
            request=rider["outcome"]["request"],
            ask=codes_to_names(RequestKind, rider["outcome"]["ask"]),
            status=codes_to_names(RequestStatus, rider["outcome"]["status"]),
            reason=codes_to_names(FailureReason, rider["outcome"]["reason"]),
        )
        return build_records(
            state=codes_to_names(SessionState, rider["state"]), revision=rider["revision"].astype(int), outcome=outcome
        )

    @entity_property
    def mount(self) -> NDArray[np.int64]:
        """The mount that it is seated on."""
        return self._zero_if_despawned(self._read_or_zeros(RideSession, "mount")["mount"])

    @entity_property
    def companion(self) -> NDArray[np.int64]:
        """Its companion, while that is in the world."""
        return self._zero_if_despawned(self._read_or_zeros(OwnedMounts, "companion")["active_companion"])

    @batch_property(to_vector)
    def view_anchor(self) -> NDArray[np.float64]:
        """Where a camera can hang: at its eyes, but blending to them when it mounts or dismounts."""
        session = self._read_or_zeros(RideSession, "view_anchor")
        context = self._context
        elapsed = context.world.tick / context.tick_rate - session["view_blend_started_at"]
        left = 1 - np.clip(elapsed / VIEW_BLEND_SECONDS, 0, 1)
        offset = session["view_offset"] * (left**2 * (3 - 2 * left))[:, None]
        anchor: NDArray[np.float64] = self._read(Transform)["position"] + offset
        heights = np.array([kind.height for kind in context.content[KINDS].values()])
        anchor[:, 2] += heights[self._read(Body)["kind"]] * context.content[MOUNTS].eye_height
        return anchor

    @batch_method(int)
    def mount_request(
        self,
        ask: str,
        *,
        target: Members | ArrayLike | None = None,
        side: str = "left",
        id: ArrayLike | None = None,
        revision: ArrayLike | None = None,
    ) -> NDArray[np.int32]:
        """Send a request, and give its id, by default a new one. It is stale unless the session has that `revision`."""
        asked = RequestKind(_REQUEST_NAMES[_REQUEST_NAMES.row(ask)])
        way = ExitWay(_SIDE_NAMES[_SIDE_NAMES.row(side)])
        if (target is None) == (asked == RequestKind.MOUNT):
            raise UsageError(
                "A 'mount' request takes the standing mount as its `target`, and no other request has one."
            )
        issued = self._read_required(Rider, "mount_request")["last_issued_id"]
        ids = self._integers_at_least(issued + 1 if id is None else id, "id", 1)
        revisions = ANY_REVISION if revision is None else self._integers_at_least(revision, "revision", 0)
        targets = self._entity_ids(target, "target")
        self._flush_pending(*EFFECT_COMMANDS)
        self._send(MountRequest, ask=asked, id=ids, revision=revisions, target=targets, side=way)
        self._write(Rider, last_issued_id=np.maximum(issued, ids))
        return ids

    def select_mount(self, kind: str | None, skin: str | None = None) -> None:
        """Choose what it summons from now on. Whether it may is decided at each summon."""
        self._read_required(Rider, "select_mount")
        content = self._context.content
        if kind is not None:
            mount_names(self._context).row(kind)
        summons = NO_KIND if kind is None else content[KINDS].row(kind)
        self._write(Rider, summons=summons, skin=NO_SKIN if skin is None else content[SKINS].row(skin))
        self._prepare_for_goals(self._ids[self._context.world.has(self._ids, Goal)])

    @batch_method(bool)
    def owns_mount(self, kind: str) -> NDArray[np.bool_]:
        """Whether it is entitled to summon this kind."""
        self._read_required(Rider, "owns_mount")
        entitled = read_owned_mounts(self._context, self._ids)["entitled"]
        return np.asarray((entitled & self._entitlement_mask(kind)).any(axis=1))

    def grant_mount(self, kind: str) -> None:
        self._read_required(Rider, "grant_mount")
        owned = read_owned_mounts(self._context, self._ids)
        owned["entitled"] |= self._entitlement_mask(kind)
        write_owned_mounts(self._context, self._ids, owned)

    def revoke_mount(self, kind: str) -> None:
        """It can summon this kind no more. A ride goes on, and a companion's record is kept."""
        self._read_required(Rider, "revoke_mount")
        owned = read_owned_mounts(self._context, self._ids)
        owned["entitled"] &= ~self._entitlement_mask(kind)
        write_owned_mounts(self._context, self._ids, owned)

    def set_sprint(self, how: str) -> None:
        """Have its mount sprint while "sprint" is held ("hold"), or from one press to the next ("toggle")."""
        self._read_required(Rider, "set_sprint")
        self._write(Rider, sprint_toggles=bool(_SPRINT_MODE_NAMES.row(how)))

    def save_mounts(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write its entitlements, loadout and companions. Only `overwrite` replaces an invalid record file."""
        save_record(self._context, self._single_rider_id("save_mounts"), path, overwrite)

    def load_mounts(self, path: str | PathLike[str]) -> None:
        """Load a saved record in place of its own, at once. It must be on foot."""
        load_record(self._context, self._single_rider_id("load_mounts"), path)

    def diagnose_mount(self) -> Diagnosis:
        """A debug report of its session and its mount. It prints as a table."""
        return diagnose(self._context, self._single_rider_id("diagnose_mount"))

    @entity_property
    def rider(self) -> NDArray[np.int64]:
        """Of a mount: who is seated on it."""
        return self._zero_if_despawned(self._read_or_zeros(Mount, "rider")["rider"])

    @batch_property(Gait)
    def gait(self) -> NDArray[np.str_]:
        return codes_to_names(Gait, self._read_required(Mount, "gait")["gait"])

    @batch_property(float)
    def gait_phase(self) -> NDArray[np.float32]:
        """How far a mount is through its stride, from 0 to 1."""
        return np.ascontiguousarray(self._read_required(Mount, "gait_phase")["phase"])

    @batch_property(str)
    def skin(self) -> NDArray[np.str_]:
        """The name of a mount's skin, or ""."""
        skins = self._read_required(Mount, "skin")["skin"]
        return codes_to_names(self._context.content[SKINS], skins)

    @batch_property(int)
    def identity(self) -> NDArray[np.int64]:
        """A companion's number, which outlives its entity. It is 0 for one that nobody owns."""
        return self._read_required(Companion, "identity")["identity"].astype(np.int64)

    @batch_property(lambda row: row)
    def temper(self) -> Records:
        """A deep animal's `stamina`, `fear`, `bond` and `injury`, and its `balk`: what it is refusing now."""
        temper = self._read_required(Temper, "temper")
        fractions = {name: temper[name] for name in ("stamina", "fear", "bond", "injury")}
        return build_records(**fractions, balk=codes_to_names(BalkReason, temper["balk"]))

    def order(self, order: str) -> None:
        """Tell a companion what to do while it is not ridden: "follow" or "wait"."""
        self._read_required(Companion, "order")
        self._write(Companion, order=CompanionOrder(_ORDER_NAMES[_ORDER_NAMES.row(order)]))

    def _carrier_kinds(self, ids: NDArray[np.int64]) -> set[int]:
        world = self._context.world
        chosen = world.read(ids[world.has(ids, Rider)], Rider)["summons"]
        mounts = world.read(ids[world.has(ids, RideSession)], RideSession)["mount"]
        ridden = world.read(mounts[world.has(mounts, Mount)], Body)["kind"]
        return set(np.flatnonzero(np.bincount(np.concatenate([chosen[chosen != NO_KIND], ridden]))).tolist())

    def _require_controllable(self, member: str) -> None:
        if (mounts := self._context.world.has(self._existing_ids(), Mount)).any():
            raise UsageError(
                f"Character {self._ids[mounts][0]} is a mount, which is steered through its lease. "
                f"Call `{member}` on its rider, and leave mounts out of the crowd."
            )

    def _read_or_zeros(self, component: type[object], member: str) -> NDArray[np.void]:
        """A component of each character, and zeros for those that lack it."""
        self._require_feature("mounts", member)
        return self._read_optional(component)

    def _read_required(self, component: type[object], member: str) -> NDArray[np.void]:
        """A component that each character must have for this member."""
        self._require_feature("mounts", member)
        if (lacking := ~self._has(component)).any():
            kind = self._context.content[KINDS].names[self._read(Body)["kind"][lacking][0]]
            holders = {Rider: "can ride", Mount: "is a mount", Companion: "is a companion", Temper: "is a deep animal"}
            raise UsageError(f"`{member}` is for one that {holders[component]}, not for a {kind!r}.")
        return self._read(component)

    def _single_rider_id(self, member: str) -> int:
        if len(self._read_required(Rider, member)) != 1:
            raise UsageError(f"`{member}` is for one character, and this crowd has {len(self._ids)}. Index it.")
        return int(self._ids[0])

    def _zero_if_despawned(self, entities: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.where(self._context.world.is_alive(entities), entities, 0)

    def _entitlement_mask(self, kind: str) -> NDArray[np.uint64]:
        return entitlement_words([mount_names(self._context).row(kind)])

    def _integers_at_least(self, value: ArrayLike, name: str, minimum: int) -> NDArray[np.int32]:
        numbers = batch_arguments.as_integers(value, name, len(self._ids))
        if (numbers < minimum).any():
            raise UsageError(f"`{name}` has {numbers.min()}. Give whole numbers from {minimum}.")
        return numbers
