"""The lifecycle of a session, as one table: what each trigger does in each state."""

from enum import StrEnum
from typing import Any

from warband.components.mounts import Ask
from warband.components.riders import Reason, State
from warband.ecs import Span, code_of, jit, resource, struct


class Trigger(StrEnum):
    """Requests by rising priority, of which the first three are equal; then the clock."""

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
    CALL = "call"  # check that the rider may mount, and claim the mount if it exists
    SEAT = "seat"  # check again, bring the mount about, and lease it
    REIN_IN = "rein_in"  # check that there is a safe exit
    STEP_DOWN = "step_down"  # take it, and release the lease
    THROW = "throw"  # leave the seat, safely or not, and drop any buffered action
    BUFFER = "buffer"  # keep an action until the rider is on foot
    PUT_AWAY = "put_away"  # take the rider's companion out of the world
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
        BOARD:    (Step.CALL, SUMMON_PENDING),
        DISMISS:  (Step.PUT_AWAY, ON_FOOT),
        TIME:     (Step.CLOSE, ON_FOOT),
    }),
    SUMMON_PENDING: (Reason.TRANSITION_BUSY, {
        ACT:      (Step.BUFFER, ON_FOOT),
        FORCE:    (Step.THROW, RECOVERING),
        END:      (Step.THROW, RECOVERING),
        TIME:     (Step.SEAT, MOUNTING, ON_FOOT),
    }),
    MOUNTING: (Reason.TRANSITION_BUSY, {
        FORCE:    (Step.THROW, RECOVERING),
        END:      (Step.THROW, RECOVERING),
        TIME:     (Step.NOTHING, MOUNTED),
    }),
    MOUNTED: (Reason.INVALID_RIDER_STATE, {
        DISMOUNT: (Step.REIN_IN, DISMOUNT_PENDING),
        DISMISS:  (Step.REIN_IN, DISMOUNT_PENDING),
        ACT:      (Step.REIN_IN, DISMOUNT_PENDING),
        FORCE:    (Step.THROW, RECOVERING),
        END:      (Step.THROW, RECOVERING),
    }),
    DISMOUNT_PENDING: (Reason.TRANSITION_BUSY, {
        ACT:      (Step.REIN_IN, DISMOUNT_PENDING),
        FORCE:    (Step.THROW, RECOVERING),
        END:      (Step.THROW, RECOVERING),
        TIME:     (Step.STEP_DOWN, DISMOUNTING, MOUNTED),
    }),
    DISMOUNTING: (Reason.TRANSITION_BUSY, {
        ACT:      (Step.BUFFER, DISMOUNTING),
        FORCE:    (Step.THROW, RECOVERING),
        END:      (Step.THROW, RECOVERING),
        TIME:     (Step.NOTHING, ON_FOOT),
    }),
    RECOVERING: (Reason.SERVER_RECOVERY, {
        FORCE:    (Step.NOTHING, RECOVERING),
        END:      (Step.NOTHING, RECOVERING),
        TIME:     (Step.NOTHING, ON_FOOT),
    }),
}  # fmt: skip

# Each kind of request: its trigger, and the reason that it gives to a request that it supersedes.
ASKS = {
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
class Meaning:
    trigger: Trigger
    supersedes_with: Reason


@resource
class Lifecycle:
    """The two tables above, as kernels read them."""

    transitions: Span[Transition]
    meanings: Span[Meaning]

    @jit
    def transition(self, state: State, trigger: Trigger) -> Transition:
        return self.transitions[code_of(state) * TRIGGERS + code_of(trigger)]

    @jit
    def meaning(self, ask: Ask) -> Meaning:
        return self.meanings[code_of(ask)]


def compile_lifecycle() -> Lifecycle:
    transitions: Any = []
    for state in State:
        refusal, listed = LIFECYCLE[state]
        for trigger in Trigger:
            step, then, otherwise, *_ = (*listed.get(trigger, (Step.REFUSE, state)), state)
            transitions.append(Transition(step, then, otherwise, refusal))
    meanings: Any = [Meaning(*ASKS[ask]) for ask in Ask]
    return Lifecycle(transitions, meanings)
