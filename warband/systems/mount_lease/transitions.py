"""The lifecycle of a session, as one table: what each trigger does in each state."""

from enum import StrEnum
from typing import Any

from warband.components.mounts import Ask
from warband.components.riders import Reason, State
from warband.ecs import Span, code_of, jit, resource, struct


class Trigger(StrEnum):
    """Requests by rising priority, of which the first three are equal; then the time-out."""

    BOARD = "board"
    DISMOUNT = "dismount"
    DISMISS = "dismiss"
    ACT = "act"
    FORCE = "force"
    END = "end"
    TIME = "time"


class Step(StrEnum):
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
    step: Step
    then: State  # if the step succeeds
    otherwise: State
    refusal: Reason = Reason.NONE


ON_FOOT, SUMMON_PENDING, MOUNTING, MOUNTED, DISMOUNT_PENDING, DISMOUNTING, RECOVERING = State
BOARD, DISMOUNT, DISMISS, ACT, FORCE, END, TIME = Trigger

# For each state: the reason for which it refuses a request that it does not list, and for those that it lists, the
# step, the next state, and the state if the step fails (by default the same). A request that leads to a pending state
# has its outcome when that state ends, and is superseded if another request succeeds first.
LIFECYCLE: dict[State, tuple[Reason, dict[Trigger, tuple[Step, *tuple[State, ...]]]]] = {
    ON_FOOT: (Reason.INVALID_RIDER_STATE, {
        BOARD:    (Step.CLAIM, SUMMON_PENDING),
        DISMISS:  (Step.DESPAWN_COMPANION, ON_FOOT),
        TIME:     (Step.CLOSE, ON_FOOT),
    }),
    SUMMON_PENDING: (Reason.TRANSITION_BUSY, {
        ACT:      (Step.BUFFER, ON_FOOT),
        FORCE:    (Step.FORCE_EXIT, RECOVERING),
        END:      (Step.FORCE_EXIT, RECOVERING),
        TIME:     (Step.SEAT, MOUNTING, ON_FOOT),
    }),
    MOUNTING: (Reason.TRANSITION_BUSY, {
        FORCE:    (Step.FORCE_EXIT, RECOVERING),
        END:      (Step.FORCE_EXIT, RECOVERING),
        TIME:     (Step.NOTHING, MOUNTED),
    }),
    MOUNTED: (Reason.INVALID_RIDER_STATE, {
        DISMOUNT: (Step.CHECK_EXIT, DISMOUNT_PENDING),
        DISMISS:  (Step.CHECK_EXIT, DISMOUNT_PENDING),
        ACT:      (Step.CHECK_EXIT, DISMOUNT_PENDING),
        FORCE:    (Step.FORCE_EXIT, RECOVERING),
        END:      (Step.FORCE_EXIT, RECOVERING),
    }),
    DISMOUNT_PENDING: (Reason.TRANSITION_BUSY, {
        ACT:      (Step.CHECK_EXIT, DISMOUNT_PENDING),
        FORCE:    (Step.FORCE_EXIT, RECOVERING),
        END:      (Step.FORCE_EXIT, RECOVERING),
        TIME:     (Step.TAKE_EXIT, DISMOUNTING, MOUNTED),
    }),
    DISMOUNTING: (Reason.TRANSITION_BUSY, {
        ACT:      (Step.BUFFER, DISMOUNTING),
        FORCE:    (Step.FORCE_EXIT, RECOVERING),
        END:      (Step.FORCE_EXIT, RECOVERING),
        TIME:     (Step.NOTHING, ON_FOOT),
    }),
    RECOVERING: (Reason.SERVER_RECOVERY, {
        FORCE:    (Step.NOTHING, RECOVERING),
        END:      (Step.NOTHING, RECOVERING),
        TIME:     (Step.NOTHING, ON_FOOT),
    }),
}  # fmt: skip

# Each kind of request: its trigger, and the reason that it gives to a request that it supersedes.
REQUEST_RULES = {
    Ask.NONE: (FORCE, Reason.SERVER_RECOVERY),
    Ask.SUMMON: (BOARD, Reason.NONE),
    Ask.MOUNT: (BOARD, Reason.NONE),
    Ask.DISMOUNT: (DISMOUNT, Reason.NONE),
    Ask.DISMISS: (DISMISS, Reason.NONE),
    Ask.ATTACK: (ACT, Reason.COMBAT_BLOCKED),
    Ask.INTERACT: (ACT, Reason.TRANSITION_BUSY),
    Ask.FORCED: (FORCE, Reason.SERVER_RECOVERY),
    Ask.ZONE: (FORCE, Reason.FORCE_DISMOUNT_ZONE),
    Ask.DEEP_WATER: (FORCE, Reason.INVALID_RIDER_STATE),
    Ask.CROWD_CONTROL: (FORCE, Reason.INVALID_RIDER_STATE),
    Ask.CRASH: (FORCE, Reason.INVALID_RIDER_STATE),
    Ask.BEACHED: (FORCE, Reason.TARGET_INVALID),
    Ask.FELL_OUT: (END, Reason.INVALID_RIDER_STATE),
    Ask.MOUNT_LOST: (END, Reason.TARGET_INVALID),
    Ask.DEATH: (END, Reason.INVALID_RIDER_STATE),
    Ask.TRAVEL: (END, Reason.TRAVEL_IN_PROGRESS),
}
TRIGGERS = len(Trigger)


@struct
class RequestRule:
    trigger: Trigger
    supersedes_with: Reason


@resource
class Lifecycle:
    """The two tables above, as compiled code reads them."""

    transitions: Span[Transition]
    request_rules: Span[RequestRule]

    @jit
    def transition(self, state: State, trigger: Trigger) -> Transition:
        return self.transitions[code_of(state) * TRIGGERS + code_of(trigger)]

    @jit
    def rule_for(self, ask: Ask) -> RequestRule:
        return self.request_rules[code_of(ask)]


def compile_lifecycle() -> Lifecycle:
    transitions: Any = []  # a `Span` field takes a list
    for state in State:
        refusal, listed = LIFECYCLE[state]
        for trigger in Trigger:
            step, then, otherwise, *_ = (*listed.get(trigger, (Step.REFUSE, state)), state)
            transitions.append(Transition(step, then, otherwise, refusal))
    rules: Any = [RequestRule(*REQUEST_RULES[ask]) for ask in Ask]
    return Lifecycle(transitions, rules)
