"""Character members of riders and mounts: the session and its requests, ownership, and a mount's state."""

from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.body import Body, Transform
from warband.components.mounts import NO_SKIN, Ask, Balk, Companion, Fins, Gait, Mount, Order, Temper
from warband.components.riders import (
    ANY_REVISION,
    NO_KIND,
    VIEW_GLIDE,
    MountRequest,
    Reason,
    Ride,
    Rider,
    Stable,
    State,
    Status,
    Way,
)
from warband.content import KINDS, Names
from warband.content.mount_table import entitlement_words
from warband.content.mounts import MOUNTS, SKINS
from warband.ecs import dtype_of
from warband.errors import UsageError
from warband.simulation import arguments
from warband.simulation.commands import EFFECTS
from warband.simulation.members.base import Members, linked, query, reading, vector
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.outcomes import Records, labels, table_of
from warband.simulation.mounts.diagnosis import Diagnosis, diagnose
from warband.simulation.mounts.records import load_record, save_record
from warband.simulation.mounts.sessions import session_in
from warband.simulation.mounts.stables import mount_names, set_stables, stables_of

_ASKS = Names("request", ["summon", "mount", "dismount", "dismiss", "attack", "interact", "forced", "travel"])
_SIDES = Names("side", [Way.LEFT, Way.RIGHT])
_SPRINTS = Names("way to sprint", ["hold", "toggle"])
_ORDERS = Names("order", Order)


class MountMembers(EffectMembers):
    __slots__ = ()

    @reading(session_in)
    def session(self) -> Records:
        """Its `state` and `revision`, and the `outcome` of the last request to end. One that cannot ride is on foot."""
        rider = self._read_or_zeros(Rider, "session")
        outcome = table_of(
            request=rider["outcome"]["request"],
            ask=labels(Ask, rider["outcome"]["ask"]),
            status=labels(Status, rider["outcome"]["status"]),
            reason=labels(Reason, rider["outcome"]["reason"]),
        )
        return table_of(state=labels(State, rider["state"]), revision=rider["revision"].astype(int), outcome=outcome)

    @linked
    def mount(self) -> NDArray[np.int64]:
        """The mount that it is seated on."""
        return self._existing(self._read_or_zeros(Ride, "mount")["mount"])

    @linked
    def companion(self) -> NDArray[np.int64]:
        """Its companion, while that is in the world."""
        return self._existing(self._read_or_zeros(Stable, "companion")["out"])

    @reading(vector)
    def view_anchor(self) -> NDArray[np.float64]:
        """Where a camera can hang: at its eyes, but blending to them when it mounts or dismounts."""
        ride = self._read_or_zeros(Ride, "view_anchor")
        context = self._context
        left = 1 - np.clip((context.world.tick / context.tick_rate - ride["shifted_at"]) / VIEW_GLIDE, 0, 1)
        anchor: NDArray[np.float64] = (
            self._read(Transform)["position"] + ride["shift"] * (left**2 * (3 - 2 * left))[:, None]
        )
        heights = np.array([kind.height for kind in context.content[KINDS].values()])
        anchor[:, 2] += heights[self._read(Body)["kind"]] * context.content[MOUNTS].eye_height
        return anchor

    @query(int)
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
        asked = Ask(_ASKS[_ASKS.row(ask)])
        way = Way(_SIDES[_SIDES.row(side)])
        if (target is None) == (asked == Ask.MOUNT):
            raise UsageError(
                "A 'mount' request takes the standing mount as its `target`, and no other request has one."
            )
        issued = self._read_required(Rider, "mount_request")["last_issued"]
        ids = self._integers_from(issued + 1 if id is None else id, "id", 1)
        revisions = ANY_REVISION if revision is None else self._integers_from(revision, "revision", 0)
        targets = self._entities(target, "target")
        self._follow(*EFFECTS)
        self._send(MountRequest, ask=asked, id=ids, revision=revisions, target=targets, side=way)
        self._write(Rider, last_issued=np.maximum(issued, ids))
        return ids

    def select_mount(self, kind: str | None, skin: str | None = None) -> None:
        """Choose what it summons from now on. Whether it may is decided at each summon."""
        self._read_required(Rider, "select_mount")
        content = self._context.content
        if kind is not None:
            mount_names(self._context).row(kind)
        summons = NO_KIND if kind is None else content[KINDS].row(kind)
        self._write(Rider, summons=summons, skin=NO_SKIN if skin is None else content[SKINS].row(skin))

    @query(bool)
    def owns_mount(self, kind: str) -> NDArray[np.bool_]:
        """Whether it is entitled to summon this kind."""
        self._read_required(Rider, "owns_mount")
        return np.asarray((stables_of(self._context, self._ids)["entitled"] & self._entitlement(kind)).any(axis=1))

    def grant_mount(self, kind: str) -> None:
        self._read_required(Rider, "grant_mount")
        owned = stables_of(self._context, self._ids)
        owned["entitled"] |= self._entitlement(kind)
        set_stables(self._context, self._ids, owned)

    def revoke_mount(self, kind: str) -> None:
        """It can summon this kind no more. A ride goes on, and a companion's record is kept."""
        self._read_required(Rider, "revoke_mount")
        owned = stables_of(self._context, self._ids)
        owned["entitled"] &= ~self._entitlement(kind)
        set_stables(self._context, self._ids, owned)

    def set_sprint(self, how: str) -> None:
        """Have its mount sprint while "sprint" is held ("hold"), or from one press to the next ("toggle")."""
        self._read_required(Rider, "set_sprint")
        self._write(Rider, sprint_toggles=bool(_SPRINTS.row(how)))

    def save_mounts(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write its entitlements, loadout and companions. Only `overwrite` replaces an invalid record file."""
        save_record(self._context, self._one_rider("save_mounts"), path, overwrite)

    def load_mounts(self, path: str | PathLike[str]) -> None:
        """Load a saved record in place of its own, at once. It must be on foot."""
        load_record(self._context, self._one_rider("load_mounts"), path)

    def diagnose_mount(self) -> Diagnosis:
        """A debug report of its session and its mount. It prints as a table."""
        return diagnose(self._context, self._one_rider("diagnose_mount"))

    @linked
    def rider(self) -> NDArray[np.int64]:
        """Of a mount: who is seated on it."""
        return self._existing(self._read_or_zeros(Mount, "rider")["rider"])

    @reading(Gait)
    def gait(self) -> NDArray[np.str_]:
        return labels(Gait, self._read_required(Mount, "gait")["gait"])

    @reading(float)
    def gait_phase(self) -> NDArray[np.float32]:
        """How far a mount is through its stride, from 0 to 1."""
        return np.ascontiguousarray(self._read_required(Mount, "gait_phase")["phase"])

    @reading(str)
    def skin(self) -> NDArray[np.str_]:
        """The name of a mount's skin, or ""."""
        skins = self._read_required(Mount, "skin")["skin"]
        return labels(self._context.content[SKINS], skins)

    @reading(int)
    def identity(self) -> NDArray[np.int64]:
        """A companion's number, which outlives its entity. It is 0 for one that nobody owns."""
        return self._read_required(Companion, "identity")["identity"].astype(np.int64)

    @reading(lambda row: row)
    def temper(self) -> Records:
        """A deep animal's `stamina`, `fear`, `bond` and `injury`, and its `balk`: what it is refusing now."""
        temper = self._read_required(Temper, "temper")
        fractions = {name: temper[name] for name in ("stamina", "fear", "bond", "injury")}
        return table_of(**fractions, balk=labels(Balk, temper["balk"]))

    def order(self, order: str) -> None:
        """Tell a companion what to do while it is not ridden: "follow" or "wait"."""
        self._read_required(Companion, "order")
        self._write(Companion, order=Order(_ORDERS[_ORDERS.row(order)]))

    def _carriers(self) -> NDArray[np.int64]:
        world = self._context.world
        carriers = self._ids.copy()
        riding = world.has(carriers, Ride)
        mounts = world.read(carriers[riding], Ride)["mount"]
        carriers[riding] = np.where(world.has(mounts, Mount) & ~world.has(mounts, Fins), mounts, carriers[riding])
        return carriers

    def _require_own_controls(self, member: str) -> None:
        if (mounts := self._context.world.has(self._living_ids(), Mount)).any():
            raise UsageError(
                f"Character {self._ids[mounts][0]} is a mount, which is steered through its lease. "
                f"Call `{member}` on its rider, and leave mounts out of the crowd."
            )

    def _read_or_zeros(self, component: type[object], member: str) -> NDArray[np.void]:
        """A component of each character, and zeros for those that lack it."""
        self._require("mounts", member)
        world = self._context.world
        rows = np.zeros(len(self._ids), dtype_of(component))
        present = world.has(self._living_ids(), component)
        rows[present] = world.read(self._ids[present], component)
        return rows

    def _read_required(self, component: type[object], member: str) -> NDArray[np.void]:
        """A component that each character must have for this member."""
        self._require("mounts", member)
        if (lacking := ~self._context.world.has(self._living_ids(), component)).any():
            kind = self._context.content[KINDS].names[self._read(Body)["kind"][lacking][0]]
            holders = {Rider: "can ride", Mount: "is a mount", Companion: "is a companion", Temper: "is a deep animal"}
            raise UsageError(f"`{member}` is for one that {holders[component]}, not for a {kind!r}.")
        return self._read(component)

    def _one_rider(self, member: str) -> int:
        if len(self._read_required(Rider, member)) != 1:
            raise UsageError(f"`{member}` is for one character, and this crowd has {len(self._ids)}. Index it.")
        return int(self._ids[0])

    def _existing(self, entities: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.where(self._context.world.is_alive(entities), entities, 0)

    def _entitlement(self, kind: str) -> NDArray[np.uint64]:
        return entitlement_words([mount_names(self._context).row(kind)])

    def _integers_from(self, value: ArrayLike, name: str, minimum: int) -> NDArray[np.int32]:
        numbers = arguments.integers(value, name, len(self._ids))
        if (numbers < minimum).any():
            raise UsageError(f"`{name}` has {numbers.min()}. Give whole numbers from {minimum}.")
        return numbers
