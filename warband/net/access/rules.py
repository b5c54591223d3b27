"""What each public member of `Character`, `Crowd`, `Simulation` and `ObstacleHandle` does on a client.

A member that is not listed here is the server's alone.
"""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from warband.errors import UsageError
from warband.net.protocol.calls import Call
from warband.simulation.characters import Character


class CallRule(NamedTuple):
    """How a member is passed to the server."""

    replaces: bool = False  # it undoes an earlier call of itself, which therefore need not be sent
    is_for_belongings: bool = False  # and not for the player's character
    choices: Mapping[str, tuple[str, ...]] = {}  # for an argument, the only values that a player may give
    seen: str = ""  # an argument that is an entity, which the player must have in view


# Characters.

CONTROLS = ("steer", "press", "hold", "release")
"""They write the `Intent`, which is sent on every tick."""

CALLS = {
    "go_to": CallRule(replaces=True),
    "chase": CallRule(replaces=True, seen="target"),
    "stop": CallRule(replaces=True),
    "mount_request": CallRule(choices={"ask": ("summon", "mount", "dismount", "dismiss", "attack", "interact")}),
    "select_mount": CallRule(replaces=True),
    "set_sprint": CallRule(replaces=True),
    "order": CallRule(replaces=True, is_for_belongings=True),
    "learn": CallRule(),
    "craft": CallRule(),
    "use": CallRule(),
    "drop": CallRule(),
    "tilt": CallRule(replaces=True),
    "load": CallRule(replaces=True),
}
"""They are tried on the client, and then on the server."""

READS_OF_ANYONE = (
    *("id", "exists", "existing", "kind", "team", "position", "yaw", "mode", "custom_mode", "height"),
    *("alive", "attribute", "has_tag", "has_tags", "wears"),
    *("session", "mount", "companion", "rider", "gait", "gait_phase", "skin", "identity"),
)
READS_OF_OWN = (
    *("velocity", "floor", "cooldown", "goal_status", "strike_target", "sense_of", "sensed", "sensed_hazards"),
    *("view_anchor", "owns_mount", "save_mounts", "diagnose_mount", "temper"),
    *("experience", "level", "skill_points", "skills", "learnable", "inventory", "count", "durability"),
)
"""Of the player's character and its belongings."""

# The simulation and its obstacles.

SIMULATION_MEMBERS = (
    *("world", "level", "content", "features", "tick", "tick_rate", "character", "crowd", "obstacle", "obstacles"),
    *("path", "raycast", "timings", "stage_timings", "add_system", "load", "replay"),
)
OBSTACLE_READS = ("id", "exists", "name", "centre", "size", "yaw", "triangles", "solid", "health", "team")

# What the errors say of the rest.

UNTOLD = ("path", "brain", "brain_state", "brain_target", "events", "event_counts", "checksum", "group")
"""Reads whose answers only the server has."""

REMEDIES = {
    "activate": "Use `press` with the ability's input.",
    "equip": "Put on an item that it holds with `use`.",
    "step": "Use `Client.step`.",
    "events": "Use `Client.events`.",
}


@cache
def signature_of(member: str) -> inspect.Signature:
    """Without `self`."""
    whole = inspect.signature(getattr(Character, member))
    return whole.replace(parameters=list(whole.parameters.values())[1:])


def appended(calls: list[Call], call: Call) -> list[Call]:
    """The calls and one more, without any that it replaces."""
    replaces = CALLS[call.member].replaces
    return [*(each for each in calls if not (replaces and each[:2] == call[:2])), call]


def check_choices(call: Call) -> None:
    for name, allowed in CALLS[call.member].choices.items():
        if call.arguments[name] not in allowed:
            raise UsageError(
                f"A client cannot give `{call.member}` the `{name}` {call.arguments[name]!r:.60}. "
                f"Choose from {', '.join(allowed)}."
            )
