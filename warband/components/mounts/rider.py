"""The rider's side of riding: its session, the requests that change it, and the mounts that it owns.

Every character that is not a mount has a small `Rider`. The rest is rare, so it is added only when it is needed:
`RideSession` and `ExitSearch` from a request until a second after the session has ended, `RequestHistory` with the
first numbered request, and `OwnedMounts` when the rider first owns something that its kind does not.
"""

import math
from enum import StrEnum
from typing import Annotated

from warband.components.body import Blocking
from warband.components.mounts.mount import NO_SKIN, MountControls, RequestKind
from warband.components.movement import Mode
from warband.ecs import (
    EMPTY,
    Array,
    Entity,
    Point,
    Vec3,
    clamp,
    component,
    event,
    f32,
    f64,
    i32,
    jit,
    struct,
    u8,
    u16,
    u32,
    u64,
)
from warband.ecs.finite import with_sentinel

NO_KIND = 0xFFFF
ANY_REVISION = -1
MAX_MOUNT_KINDS = 1024
MAX_COMPANIONS = 16
REQUEST_HISTORY_LENGTH = 16  # how many of a rider's numbered requests are remembered
VIEW_BLEND_SECONDS = 0.4  # how long the view anchor takes to follow a body that was put on a seat or off it


class SessionState(StrEnum):
    ON_FOOT = "on_foot"
    SUMMON_PENDING = "summon_pending"
    MOUNTING = "mounting"
    MOUNTED = "mounted"
    DISMOUNT_PENDING = "dismount_pending"
    DISMOUNTING = "dismounting"
    RECOVERING = "recovering"


class RequestStatus(StrEnum):
    NONE = "none"  # no outcome yet
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"


class FailureReason(StrEnum):
    NONE = "none"
    NOT_ENTITLED = "not_entitled"
    INVALID_LOADOUT = "invalid_loadout"
    INVALID_RIDER_STATE = "invalid_rider_state"
    COMBAT_BLOCKED = "combat_blocked"
    NO_SUMMON_ZONE = "no_summon_zone"
    FORCE_DISMOUNT_ZONE = "force_dismount_zone"
    NO_VALID_SPAWN = "no_valid_spawn"
    REQUEST_STALE = "request_stale"
    REQUEST_DUPLICATE = "request_duplicate"
    TRANSITION_BUSY = "transition_busy"
    CONTROL_LEASE_FAILED = "control_lease_failed"
    NO_SAFE_EXIT = "no_safe_exit"
    TARGET_INVALID = "target_invalid"
    TRAVEL_IN_PROGRESS = "travel_in_progress"
    SERVER_RECOVERY = "server_recovery"
    MOUNT_REFUSED = "mount_refused"


class ExitWay(StrEnum):
    """Where a rider leaves its mount."""

    LEFT = "left"
    RIGHT = "right"
    BEHIND = "behind"
    ASHORE = "ashore"  # over the nose of an aquatic mount
    LAST_SAFE = "last_safe"
    IN_PLACE = "in_place"  # into the air or the water, or wherever travel has put the rider
    ANCHOR = "anchor"


class ExitFault(StrEnum):
    """Why a position is not a safe exit."""

    NONE = "none"
    NO_FLOOR = "no_floor"
    NO_HEADROOM = "no_headroom"
    DEEP_WATER = "deep_water"
    BLOCKED = "blocked"
    NO_CLEAR_WAY = "no_clear_way"
    TOO_FAR = "too_far"
    AIRBORNE = "airborne"


@event
class MountRequest:
    """Callers number their requests from 1. Those that presses and the world make are numbered down from -1."""

    who: Entity = 0
    ask: RequestKind = RequestKind.NONE
    id: i32 = 0  # 0 has the lifecycle number it
    revision: int = ANY_REVISION  # the one that the sender expects the session to have
    target: Entity = 0  # the standing mount, for `mount`
    side: ExitWay = ExitWay.LEFT


@struct
class StoredOutcome:
    request: i32 = 0
    ask: RequestKind = RequestKind.NONE
    status: RequestStatus = RequestStatus.NONE
    reason: FailureReason = FailureReason.NONE


@component
class Rider:
    state: SessionState = SessionState.ON_FOOT
    sprint_toggles: bool = False
    summons: u16 = NO_KIND  # the selected mount: a row of the kinds
    skin: u16 = NO_SKIN  # the selected row of the skins
    revision: u32 = 0
    outcome: StoredOutcome = StoredOutcome()
    last_internal_id: i32 = 0  # the id of the latest request that the lifecycle numbered
    last_issued_id: i32 = 0  # the highest id that `Character.mount_request` has given out
    combat_ends_at: f64 = 0.0  # no summoning before this time


@component
class RideSession:
    """The state of a session: one attempt to ride, from the first request until shortly after it is over."""

    mount: Entity = 0  # the one whose lease it holds, exactly while it is seated
    controls: MountControls = MountControls()
    times_out_at: f64 = with_sentinel(math.inf, default=0.0)  # of its state
    entered_tick: int = 0  # the tick on which its state began
    pending: MountRequest = MountRequest()  # the request that has not committed yet, in the two pending states
    awaited_mount: Entity = 0  # the mount that a pending summon is for, if that exists already
    kind: u16 = NO_KIND  # of its mount, or its last one
    buffered: RequestKind = RequestKind.NONE  # the action to do once it is on foot
    travelled: bool = False  # on this tick it was placed or respawned, or its mount was taken far away
    placed: bool = False  # and it stands where it should stay
    blocking: Blocking = Blocking.ALL  # from before it was seated
    mode: Mode = Mode.WALKING  # from before it was seated
    announced_mount: Entity = 0  # the mount of a `Mounted` event that has had no `Dismounted` yet
    cause: RequestKind = RequestKind.NONE  # why it last left a seat
    way: ExitWay = ExitWay.LEFT  # where it last left a seat
    corrections: u32 = 0  # how often something outside the tick has moved its mount
    view_offset: Vec3 = Vec3(0, 0, 0)  # from the body to where the view was, when the body was last put somewhere
    view_blend_started_at: f64 = 0.0

    @jit
    def view_offset_at(self, seconds: f64) -> Vec3:
        """The offset of the view anchor from the body. It eases to zero."""
        left = 1 - clamp(f32(seconds - self.view_blend_started_at) / VIEW_BLEND_SECONDS, 0, 1)
        return self.view_offset * (left * left * (3 - 2 * left))


@struct
class ExitCandidate:
    position: Point = Point(0, 0, 0)
    way: ExitWay = ExitWay.LEFT
    fault: ExitFault = ExitFault.NONE


@component
class ExitSearch:
    """The positions that the latest search for an exit tried, in order."""

    count: u8 = 0
    candidates: Annotated[Array[ExitCandidate], 5] = EMPTY


@struct
class RequestRecord:
    request: MountRequest = MountRequest()
    outcome: StoredOutcome = StoredOutcome()


@component
class RequestHistory:
    """A ring buffer of a rider's latest numbered requests and their results."""

    next: u8 = 0  # the oldest row
    highest_evicted_id: i32 = 0  # the highest id that has been overwritten
    rows: Annotated[Array[RequestRecord], REQUEST_HISTORY_LENGTH] = EMPTY


@struct
class CompanionRecord:
    """All that a companion's entity is rebuilt from. Its health and its temper's numbers run from 0 to 1."""

    identity: u64 = 0
    kind: u16 = 0
    health: f32 = 1.0
    stamina: f32 = 1.0
    bond: f32 = 0.0
    injury: f32 = 0.0
    fear: f32 = 0.0
    updated_at: f64 = 0.0  # fear and injury have been passing since then


@component
class OwnedMounts:
    """The kinds of mount that a rider may summon, and the records of its companions."""

    entitled: Annotated[Array[u64], MAX_MOUNT_KINDS // 64] = EMPTY  # a bit for each `MountRule.mount_index`
    active_companion: Entity = 0  # its one companion that is in the world
    count: u8 = 0
    records: Annotated[Array[CompanionRecord], MAX_COMPANIONS] = EMPTY

    @jit
    def is_entitled(self, mount_index: int) -> bool:
        return self.entitled[mount_index >> 6] >> u64(mount_index & 63) & 1 != 0

    @jit
    def row_of(self, kind: int) -> int:
        """The row of its companion of this kind, or else the first free row."""
        for row in range(self.count):
            if self.records[row].kind == kind:
                return row
        return self.count


@event
class SessionTimedOut:
    """The state that a session had at this revision has timed out."""

    who: Entity
    revision: u32


@event
class RideInterrupted:
    """The effects stage has killed or stunned a rider in a session, or its mount."""

    who: Entity
    cause: RequestKind


@event
class MountOutcome:
    who: Entity
    request: i32
    ask: RequestKind
    status: RequestStatus
    reason: FailureReason
    repeated: bool = False  # the stored answer to an exact repeat


@event
class SessionChanged:
    who: Entity
    old: SessionState
    new: SessionState
    revision: u32


@event
class Mounted:
    who: Entity
    mount: Entity


@event
class Dismounted:
    """One follows each `Mounted`, unless the rider is despawned."""

    who: Entity
    mount: Entity
    cause: RequestKind
    way: ExitWay
