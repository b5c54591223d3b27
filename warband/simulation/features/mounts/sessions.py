"""A rider's session as users read it, and the debug report of one, for a log, a test or a viewer to draw."""

from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from warband.components.body import Body, Transform
from warband.components.mounts.mount import Gait, Mount, RequestKind
from warband.components.mounts.rider import (
    ExitFault,
    ExitSearch,
    ExitWay,
    FailureReason,
    OwnedMounts,
    RequestStatus,
    Rider,
    RideSession,
    SessionState,
)
from warband.components.movement import Mode, Movement
from warband.content import KINDS
from warband.content.mounts.table import MountTable
from warband.ecs import Point, Vec3, World
from warband.simulation.context import Context

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class RequestOutcome:
    """How a request ended. Until a rider's first has, its status and reason are `none`."""

    request: int
    ask: RequestKind
    status: RequestStatus
    reason: FailureReason


@dataclass(frozen=True)
class Session:
    """A rider's session, as it was when it was read."""

    state: SessionState
    revision: int
    outcome: RequestOutcome


def session_from_row(row: np.void) -> Session:
    """The session in a row of `Crowd.session`."""
    request, ask, status, reason = row["outcome"].item()
    outcome = RequestOutcome(request, RequestKind(ask), RequestStatus(status), FailureReason(reason))
    return Session(SessionState(row["state"]), int(row["revision"]), outcome)


@dataclass(frozen=True)
class Shape:
    """An upright capsule, or a disc if its height is 0."""

    foot: Triple
    radius: float
    height: float


@dataclass(frozen=True)
class ExitProbe:
    """A candidate position for dismounting."""

    way: ExitWay
    position: Triple
    fault: ExitFault  # `none` if it was safe


@dataclass(frozen=True)
class Request:
    """A mount request."""

    id: int
    ask: RequestKind


@dataclass(frozen=True)
class Diagnosis:
    """A rider's session. The fields from `mount` on are of its mount, or else its companion, or else None."""

    tick: int
    rider: int
    state: SessionState
    revision: int
    pending: Request | None
    outcome: RequestOutcome
    buffered: RequestKind
    writer: Literal["movement", "mount_lease"]  # the stage that writes the rider's position
    rider_mode: Mode
    corrections: int  # how often in this session something outside the tick, such as a network, moved the mount
    exits: tuple[ExitProbe, ...]  # of the latest search in this session
    mount: int | None = None
    kind: str | None = None
    lease: Literal["rider", "brain"] | None = None
    mode: Mode | None = None
    gait: Gait | None = None
    seat_offset: Triple | None = None  # from the mount's feet, in world axes
    capsule: Shape | None = None
    envelope: Shape | None = None
    turn_footprint: Shape | None = None

    def __str__(self) -> str:
        rows = [(field.name, getattr(self, field.name)) for field in fields(self) if field.name != "exits"]
        rows += [("exit", probe) for probe in self.exits]
        return "\n".join(f"{name:<15}{_format(value)}" for name, value in rows if value is not None)


def diagnose(context: Context, who: int) -> Diagnosis:
    world = context.world
    rider = world.get(who, Rider)
    outcome = rider.outcome
    session = world.get(who, RideSession) if world.has(who, RideSession) else RideSession()
    is_pending = rider.state in (SessionState.SUMMON_PENDING, SessionState.DISMOUNT_PENDING)
    mount = session.mount or (world.get(who, OwnedMounts).active_companion if world.has(who, OwnedMounts) else 0)
    diagnosis = Diagnosis(
        tick=world.tick,
        rider=who,
        state=rider.state,
        revision=rider.revision,
        pending=Request(session.pending.id, session.pending.ask) if is_pending else None,
        outcome=RequestOutcome(outcome.request, outcome.ask, outcome.status, outcome.reason),
        buffered=session.buffered,
        writer="mount_lease" if session.mount else "movement",
        rider_mode=world.get(who, Movement).mode,
        corrections=session.corrections,
        exits=_exit_probes(world, who),
    )
    return _with_mount(diagnosis, context, mount) if world.has(mount, Mount) else diagnosis


def _with_mount(diagnosis: Diagnosis, context: Context, entity: int) -> Diagnosis:
    world = context.world
    mount = world.get(entity, Mount)
    body = world.get(entity, Body)
    transform = world.get(entity, Transform)
    rule = world.resource(MountTable).rule_of(body.kind)
    foot = _to_triple(transform.position)
    return replace(
        diagnosis,
        mount=entity,
        kind=context.content[KINDS].names[body.kind],
        lease="rider" if mount.rider else "brain",
        mode=world.get(entity, Movement).mode,
        gait=mount.gait,
        seat_offset=_to_triple(rule.seat_offset(transform.yaw)),
        capsule=Shape(foot, float(body.radius), float(body.height)),
        envelope=Shape(foot, float(rule.envelope_radius), float(rule.envelope_height)),
        turn_footprint=Shape(foot, float(rule.turn_footprint), 0.0),
    )


def _exit_probes(world: World, who: int) -> tuple[ExitProbe, ...]:
    if not world.has(who, ExitSearch):
        return ()
    exits = world.get(who, ExitSearch)
    probes = (exits.candidates[row] for row in range(exits.count))
    return tuple(ExitProbe(probe.way, _to_triple(probe.position), probe.fault) for probe in probes)


def _to_triple(vector: Point | Vec3) -> Triple:
    return float(vector.x), float(vector.y), float(vector.z)


def _format(value: object) -> str:
    if isinstance(value, Shape | ExitProbe | Request | RequestOutcome):
        return ", ".join(f"{name} {_format(each)}" for name, each in vars(value).items())
    if isinstance(value, tuple):
        return f"({', '.join(map(_format, value))})"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
