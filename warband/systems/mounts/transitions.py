"""The lifecycle of a session, as one table: what each trigger does in each state."""

from enum import StrEnum

from warband.components.mounts.mount import RequestKind
from warband.components.mounts.rider import FailureReason, SessionState
from warband.content.tables import to_span
from warband.ecs import Span, code_of, jit, resource, struct


class Trigger(StrEnum):
    """Requests by rising priority, of which the first three are equal; then the time-out."""

    MOUNT = "mount"
    DISMOUNT = "dismount"
    DISMISS = "dismiss"
    ACT = "act"
    FORCE = "force"
    END = "end"
    TIME = "time"


class TransitionStep(StrEnum):
    """The work of a transition. It succeeds, or gives a reason and has changed nothing."""

    NOTHING = "nothing"
    REFUSE = "refuse"
    CLAIM = "claim"  # check that the rider may mount, and claim the mount if it exists
    SEAT = "seat"  # check again, spawn the mount if need be, and lease it
    CHECK_EXIT = "check_exit"  # check that there is a safe exit
    TAKE_EXIT = "take_exit"  # take it, and release the lease
    FORCE_EXIT = "force_exit"  # leave the seat, safely or not, and drop any buffered action
    BUFFER = "buffer"  # keep an action until the rider is on foot
    DESPAWN_COMPANION = "despawn_companion"
    CLOSE = "close"  # drop the components of a session that is over


@struct
class Transition:
    step: TransitionStep
    next_state: SessionState  # if the step succeeds
    state_on_failure: SessionState
    refusal: FailureReason = FailureReason.NONE


ON_FOOT, SUMMON_PENDING, MOUNTING, MOUNTED, DISMOUNT_PENDING, DISMOUNTING, RECOVERING = SessionState
MOUNT, DISMOUNT, DISMISS, ACT, FORCE, END, TIME = Trigger

# For each state: the reason for which it refuses a request that it does not list, and for those that it lists, the
# step, the next state, and the state if the step fails (by default the same). A request that leads to a pending state
# has its outcome when that state ends, and is superseded if another request succeeds first.
LIFECYCLE: dict[SessionState, tuple[FailureReason, dict[Trigger, tuple[TransitionStep, *tuple[SessionState, ...]]]]] = {
    ON_FOOT: (FailureReason.INVALID_RIDER_STATE, {
        MOUNT:    (TransitionStep.CLAIM, SUMMON_PENDING),
        DISMISS:  (TransitionStep.DESPAWN_COMPANION, ON_FOOT),
        TIME:     (TransitionStep.CLOSE, ON_FOOT),
    }),
    SUMMON_PENDING: (FailureReason.TRANSITION_BUSY, {
        ACT:      (TransitionStep.BUFFER, ON_FOOT),
        FORCE:    (TransitionStep.FORCE_EXIT, RECOVERING),
        END:      (TransitionStep.FORCE_EXIT, RECOVERING),
        TIME:     (TransitionStep.SEAT, MOUNTING, ON_FOOT),
    }),
    MOUNTING: (FailureReason.TRANSITION_BUSY, {
        FORCE:    (TransitionStep.FORCE_EXIT, RECOVERING),
        END:      (TransitionStep.FORCE_EXIT, RECOVERING),
        TIME:     (TransitionStep.NOTHING, MOUNTED),
    }),
    MOUNTED: (FailureReason.INVALID_RIDER_STATE, {
        DISMOUNT: (TransitionStep.CHECK_EXIT, DISMOUNT_PENDING),
        DISMISS:  (TransitionStep.CHECK_EXIT, DISMOUNT_PENDING),
        ACT:      (TransitionStep.CHECK_EXIT, DISMOUNT_PENDING),
        FORCE:    (TransitionStep.FORCE_EXIT, RECOVERING),
        END:      (TransitionStep.FORCE_EXIT, RECOVERING),
    }),
    DISMOUNT_PENDING: (FailureReason.TRANSITION_BUSY, {
        ACT:      (TransitionStep.CHECK_EXIT, DISMOUNT_PENDING),
        FORCE:    (TransitionStep.FORCE_EXIT, RECOVERING),
        END:      (TransitionStep.FORCE_EXIT, RECOVERING),
        TIME:     (TransitionStep.TAKE_EXIT, DISMOUNTING, MOUNTED),
    }),
    DISMOUNTING: (FailureReason.TRANSITION_BUSY, {
        ACT:      (TransitionStep.BUFFER, DISMOUNTING),
        FORCE:    (TransitionStep.FORCE_EXIT, RECOVERING),
        END:      (TransitionStep.FORCE_EXIT, RECOVERING),
        TIME:     (TransitionStep.NOTHING, ON_FOOT),
    }),
    RECOVERING: (FailureReason.SERVER_RECOVERY, {
        FORCE:    (TransitionStep.NOTHING, RECOVERING),
        END:      (TransitionStep.NOTHING, RECOVERING),
        TIME:     (TransitionStep.NOTHING, ON_FOOT),
    }),
}  # fmt: skip

# Each kind of request: its trigger, and the reason that it gives to a request that it supersedes.
REQUEST_RULES = {
    RequestKind.NONE: (FORCE, FailureReason.SERVER_RECOVERY),
    RequestKind.SUMMON: (MOUNT, FailureReason.NONE),
    RequestKind.MOUNT: (MOUNT, FailureReason.NONE),
    RequestKind.DISMOUNT: (DISMOUNT, FailureReason.NONE),
    RequestKind.DISMISS: (DISMISS, FailureReason.NONE),
    RequestKind.ATTACK: (ACT, FailureReason.COMBAT_BLOCKED),
    RequestKind.INTERACT: (ACT, FailureReason.TRANSITION_BUSY),
    RequestKind.FORCED: (FORCE, FailureReason.SERVER_RECOVERY),
    RequestKind.ZONE: (FORCE, FailureReason.FORCE_DISMOUNT_ZONE),
    RequestKind.DEEP_WATER: (FORCE, FailureReason.INVALID_RIDER_STATE),
    RequestKind.CROWD_CONTROL: (FORCE, FailureReason.INVALID_RIDER_STATE),
    RequestKind.CRASH: (FORCE, FailureReason.INVALID_RIDER_STATE),
    RequestKind.BEACHED: (FORCE, FailureReason.TARGET_INVALID),
    RequestKind.FELL_OUT: (END, FailureReason.INVALID_RIDER_STATE),
    RequestKind.MOUNT_LOST: (END, FailureReason.TARGET_INVALID),
    RequestKind.DEATH: (END, FailureReason.INVALID_RIDER_STATE),
    RequestKind.TRAVEL: (END, FailureReason.TRAVEL_IN_PROGRESS),
}
TRIGGER_COUNT = len(Trigger)


@struct
class RequestRule:
    trigger: Trigger
    supersedes_with: FailureReason


@resource
class LifecycleTable:
    """The two tables above, as compiled code reads them."""

    transitions: Span[Transition]
    request_rules: Span[RequestRule]

    @jit
    def transition(self, state: SessionState, trigger: Trigger) -> Transition:
        return self.transitions[code_of(state) * TRIGGER_COUNT + code_of(trigger)]

    @jit
    def rule_for(self, ask: RequestKind) -> RequestRule:
        return self.request_rules[code_of(ask)]


def compile_lifecycle() -> LifecycleTable:
    transitions = []
    for state in SessionState:
        refusal, listed = LIFECYCLE[state]
        for trigger in Trigger:
            step, *states = listed.get(trigger, (TransitionStep.REFUSE, state))
            on_failure = states[1] if len(states) > 1 else state
            transitions.append(Transition(step, states[0], on_failure, refusal))
    rules = [RequestRule(*REQUEST_RULES[ask]) for ask in RequestKind]
    return LifecycleTable(to_span(Transition, transitions), to_span(RequestRule, rules))
