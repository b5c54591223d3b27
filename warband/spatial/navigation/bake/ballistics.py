"""Ballistics: the closed forms of a jump, and a trial of a link that follows a body from take-off until it stops."""

import math

from warband.kernel import Vec3, f32, jit
from warband.spatial.navigation.bake.probes import LinkScene
from warband.spatial.navigation.bake.walk_trials import ARRIVES, FALLS, IS_BLOCKED, try_walk
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, AgentSize, NavPoint, OffMeshLink

SPEED_ERROR = 0.05  # the fraction by which a body's speed may differ from its link's
TIMING_ERROR = 1 / 60  # seconds by which it may jump early or late
MAX_RAYCAST_POLYGONS = 64

_SIDE_ERROR = 0.15  # metres to either side of the line: the 0.12 that a follower may be, and a margin
_REACTION_TIME = 1 / 30  # seconds from landing until it brakes
_JUMP_HEIGHT_FRACTION = 0.9  # of a jump's height, that a link may need
_CHORD_SAG = 0.025  # times the radius: how far a straight sweep may be from the arc that it stands for
_MAX_CHORDS = 256
_MAX_ROLL_STEPS = 12  # each a quarter of the radius
_SKIN = 1e-3  # metres kept from what a sweep has touched
_MAX_GRAZE = 0.1  # the largest cosine between a move and a wall that it merely slides along
_MIN_EDGE_NORMAL_Z = 0.95
_MAX_TURN = 0.3  # the largest sine between a jump and the normal of a wall that may end it


@jit
def highest_jump(agent: AgentSize) -> f32:
    """The highest ledge that a link may lead onto."""
    return _JUMP_HEIGHT_FRACTION * agent.jump_speed * agent.jump_speed / (2 * agent.gravity)


@jit
def flight_time(agent: AgentSize, upward_speed: f32, rise: f32) -> f32:
    """The seconds until a flight descends to `rise` above its take-off."""
    return (upward_speed + math.sqrt(max(upward_speed**2 - 2 * agent.gravity * rise, 0.0))) / agent.gravity


@jit(inline=False)
def is_link_safe(scene: LinkScene, link: OffMeshLink, take_off: Vec3, direction: Vec3) -> bool:
    """Whether a body lands and stops at each extreme of its errors. For a drop, `take_off` is the floor's edge."""
    if link.is_jump and scene.is_water(link.landing.polygon):
        return False
    lift = scene.agent.step_height
    approach = scene.sweep(link.start.position, take_off - link.start.position, lift)
    if approach.found and approach.depth == 0 and approach.normal.dot(direction) < -_MAX_GRAZE:
        return False
    for trial in range(4):
        aside = Vec3(-direction.y, direction.x, 0) * f32(_SIDE_ERROR if trial & 1 else -_SIDE_ERROR)
        wall = scene.sweep(take_off, aside, lift)  # no body can be further aside than a wall
        if wall.depth > 0:
            return False
        foot = take_off + aside * (0.99 * wall.fraction if wall.found else f32(1))
        error = f32(1 if trial & 2 else -1)
        velocity = direction * (link.speed * (1 + error * SPEED_ERROR))
        if link.is_jump:
            foot, floor = scene.settle(foot + velocity * (error * TIMING_ERROR))
            if not floor.found or floor.normal.z < scene.agent.min_normal_z:
                return False
        else:
            foot = _roll_off_edge(scene, foot, direction)
            across = scene.sweep(foot + Vec3(0, 0, _SKIN), direction * (0.5 * scene.agent.radius), f32(0))
            if across.found and across.normal.dot(direction) < -_MAX_GRAZE:
                return False  # it may step across so narrow a gap, or lodge in it
        # A jump that a wall turns far aside is too sensitive to rely on; a drop may slide down a bank.
        flight = (link.landing.position - take_off).flat().length()
        max_miss = scene.navmesh.snap_distance + 0.5 * SPEED_ERROR * flight if link.is_jump else f32(FAR)
        upward_speed = scene.agent.jump_speed if link.is_jump else f32(0)
        if not _lands_and_stops(scene, foot, velocity.with_z(upward_speed), link.landing, max_miss):
            return False
    return _is_run_up_walked(scene, link, take_off, direction)


@jit(inline=False)
def _is_run_up_walked(scene: LinkScene, link: OffMeshLink, take_off: Vec3, direction: Vec3) -> bool:
    """Whether walking gets to a jump's take-off, or off a drop's edge at a place from which it lands well."""
    length = (take_off - link.start.position).dot(direction)
    length += f32(0) if link.is_jump else _MAX_ROLL_STEPS * 0.25 * scene.agent.radius
    for side in range(-1, 2):
        aside = Vec3(-direction.y, direction.x, 0) * f32(side * _SIDE_ERROR)
        wall = scene.sweep(link.start.position, aside, scene.agent.step_height)
        start = link.start.position + aside * (0.99 * wall.fraction if wall.found else f32(1))
        verdict, end = try_walk(scene.geometry, scene.agent, scene.navmesh.origin + start, direction * length, False)
        if link.is_jump:
            if verdict != ARRIVES:
                return False
        elif verdict == FALLS:
            if not _lands_and_stops(scene, start + end, direction * link.speed, link.landing, f32(FAR)):
                return False
        elif verdict == IS_BLOCKED and not _is_beside(scene, link.landing, start + end):
            return False
    return True


@jit
def _roll_off_edge(scene: LinkScene, edge: Vec3, direction: Vec3) -> Vec3:
    """Where a body that walks over an edge starts to fall: where its contact gets too steep to stand on."""
    stride = direction * (0.25 * scene.agent.radius)
    foot = edge + stride
    for _ in range(_MAX_ROLL_STEPS):
        foot, floor = scene.settle(foot + stride)
        if not floor.found or floor.normal.z < scene.agent.min_normal_z:
            break
    return foot


@jit(inline=False)
def _lands_and_stops(scene: LinkScene, foot: Vec3, velocity: Vec3, landing: NavPoint, max_miss: f32) -> bool:
    """Whether a flight, sliding along what is too steep to stand on, ends on the floor of `landing`."""
    agent = scene.agent
    direction = velocity.flat().normalized()
    chord_time = math.sqrt(8 * _CHORD_SAG * agent.radius / agent.gravity)
    foot += Vec3(0, 0, _SKIN)
    for _ in range(_MAX_CHORDS):
        pull = Vec3(0, 0, -agent.gravity * chord_time)
        move = (velocity + pull * 0.5) * chord_time
        hit = scene.sweep(foot, move, f32(0))
        if hit.depth > 0:
            return False
        fraction = hit.fraction if hit.found else f32(1)
        foot += move * fraction
        velocity += pull * fraction
        if scene.is_water(landing.polygon) and foot.z <= landing.position.z:
            return _is_beside(scene, landing, foot.with_z(landing.position.z))
        if foot.z < landing.position.z - agent.height:
            return False
        if hit.found:
            is_near = (foot - landing.position).flat().length() <= max_miss
            if hit.normal.z >= agent.min_normal_z:
                # A jump that only just catches an edge would glance off it with a slightly different error.
                is_firm = max_miss == FAR or hit.normal.z >= min(hit.face_normal.z - 1e-3, _MIN_EDGE_NORMAL_Z)
                return (
                    is_near
                    and is_firm
                    and _is_beside(scene, landing, foot)
                    and _is_located_with(scene, landing, foot)
                    and _can_stop(scene, foot, velocity.flat(), landing)
                )
            is_opposed = hit.normal.dot(direction) < -_MAX_GRAZE
            is_turned = max_miss < FAR and abs(hit.normal.cross(direction).z) > _MAX_TURN
            if hit.normal.z < -_MAX_GRAZE or (is_opposed and (velocity.z > 0 or is_turned or not is_near)):
                return False
            foot += hit.normal * (4 * _SKIN)
            # By the chord's mean velocity, so that the next chord does not go into the same surface at once.
            velocity -= hit.normal * min((velocity + pull * 0.5).dot(hit.normal), 0.0)
    return False


@jit(inline=False)
def _is_located_with(scene: LinkScene, landing: NavPoint, foot: Vec3) -> bool:
    """Whether a body that comes down off the navmesh plans on from the landing's side, and so does not go back."""
    found = scene.navmesh.locate(foot)
    if found.polygon == NO_POLYGON or foot.z - found.position.z > 0.5 * scene.navmesh.storey_height:
        return True  # it is then tracked from the landing
    setback = (found.position - landing.position).flat().length() - (foot - landing.position).flat().length()
    return scene.components[found.polygon] == scene.components[landing.polygon] and setback < 0.1 * scene.navmesh.cell


@jit
def _can_stop(scene: LinkScene, foot: Vec3, velocity: Vec3, landing: NavPoint) -> bool:
    agent = scene.agent
    speed = velocity.length()
    braking = agent.braking if max(agent.braking, agent.braking_friction) > 0 else agent.acceleration
    # Either kind of braking alone would stop it within its own distance.
    seconds = 1 / max(2 * braking / max(speed, 1e-3), agent.braking_friction)
    skid = velocity * (_REACTION_TIME + seconds)
    wall = scene.sweep(foot, skid, agent.step_height)
    stop = foot + skid * (wall.fraction if wall.found else f32(1))
    return scene.floor_height(stop) > -FAR and _is_beside(scene, landing, stop)


@jit(inline=False)
def _is_beside(scene: LinkScene, landing: NavPoint, foot: Vec3) -> bool:
    """Whether a straight walk from a landing leads to a foot, or as near as the navmesh comes to a floor's edge."""
    navmesh = scene.navmesh
    offset = foot - navmesh.raycast(landing, foot, MAX_RAYCAST_POLYGONS).position
    return offset.flat().length() <= navmesh.snap_distance and abs(offset.z) <= scene.floor_range()
