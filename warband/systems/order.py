"""The tick: its six stages, and every built-in system in the order it runs, beside the feature it belongs to."""

from warband.ecs import System

TICK: dict[str, list[tuple[str, System]]] = {
    # Players, scripts and brains all write the same `Intent`. Nothing later can tell them apart.
    "input": [],
    # Check tags, costs and cooldowns; start, advance and end abilities; ask for motion.
    "abilities": [],
    # The only writer of position for whatever moves itself, mounts included.
    "movement": [],
    # Melee windows find their victims and queue hits.
    "hit_trace": [],
    # Requests, lifecycle and control lease; the only writer of a seated rider's position.
    "mount_lease": [],
    # Damage, durations, periods, recharge, death and respawn; attributes and tags settle.
    "effects": [],
}

STAGES = tuple(TICK)


def systems_of(feature: str) -> dict[str, list[System]]:
    """The systems of one built-in feature, by stage."""
    return {stage: [system for owner, system in systems if owner == feature] for stage, systems in TICK.items()}
