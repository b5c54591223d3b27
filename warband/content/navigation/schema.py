"""The schema of navigation, `[kinds.soldier.navigation]`: which off-mesh links each kind uses."""

from warband.content.core.schema import KINDS, Kind, draught_of
from warband.content.movement import movement_settings_of
from warband.content.schema import Model, Part, setting
from warband.content.tables import min_cosine
from warband.spatial.navigation.navmesh import AgentSize


class NavigationSettings(Model):
    """How a kind's paths are planned. A kind without this table only walks."""

    jumps: bool = setting(False, "", "Whether it plans on jumping over gaps and onto ledges. It needs a jump ability.")
    longest_drop: float = setting(
        0.0, "m", "The furthest that it plans on falling. Too low: long detours. Too high: gets hurt.", ge=0, le=100
    )
    headroom: float = setting(
        0.0, "m", "The clearance that its path must have, if more than its own: a mount's envelope.", ge=0, le=1000
    )


NAVIGATION = Part(KINDS, "navigation", NavigationSettings)


def agent_size_of(kind: Kind) -> AgentSize:
    """The agent size that a kind's navmesh is baked for, from its capsule, movement and navigation settings."""
    movement = movement_settings_of(kind)
    links = kind.part(NAVIGATION) or NavigationSettings()
    size = kind.radius, max(kind.height, links.headroom), movement.step_height, min_cosine(movement.walkable_angle_deg)
    swims = movement.swim_speed > 0
    draught = draught_of(kind)
    if draught or not (links.jumps or links.longest_drop):
        return AgentSize(*size, swims=swims, avoids_water=not swims, draught=draught)
    jump_speed = movement.jump_speed if links.jumps else 0.0
    return AgentSize(
        *size,
        links.longest_drop,
        jump_speed,
        movement.walk_speed,
        movement.acceleration,
        movement.gravity,
        swims=swims,
        avoids_water=not swims,
        braking=movement.braking,
        braking_friction=movement.ground_friction * movement.braking_friction_factor,
    )
