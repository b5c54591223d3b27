"""The numbers in docs/limits.md are those of the code."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from warband.simulation.json_schemas import scenario_json_schema

PAGE = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
UNITS = {"MiB": 2**20, "GiB": 2**30, "km": 1000}
STATED = {
    label: [
        float(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in re.findall(r"(\d[\d,.]*) ?(\w*)", cell)
    ]
    for label, cell in re.findall(r"^\| (.+?) \| ((?:from )?\d.*?) \|", PAGE, re.MULTILINE)
}


def code(module: str, *names: str) -> list[float]:
    return [resolve_name(f"warband.{module}:{name}") for name in names]


def in_force() -> dict[str, list[float]]:
    pytest.importorskip("aioquic")
    import_module("warband.kernel.compiler.frontend")  # the way into the compiler
    keys = scenario_json_schema()["properties"]
    tiles, side = code("spatial.navigation.bake.tiles", "MAX_TILES", "TILE_CELLS")
    return {
        "Entities in a world": code("ecs.storage.entities", "MAX_ENTITIES"),
        "Threads": code("ecs.schedule", "MAX_THREADS"),
        "One `Array` or `FixedList`": code("kernel.annotations", "MAX_STRUCT_BYTES"),
        "Numbers in a struct that compiled code builds or copies": code("kernel.compiler.fields", "MAX_COPIED_NUMBERS"),
        "One `Buffer`, one type's events in a run, or the index of a `Nearby`": code(
            "kernel.containers", "MAX_BUFFER_BYTES"
        ),
        "The cache of compiled code": code("kernel.cache", "MAX_CACHE_BYTES"),
        "Ticks in a second": [keys["tick_rate"]["minimum"], keys["tick_rate"]["maximum"]],
        "Agents in a scenario": [keys["agents"]["minimum"], keys["agents"]["maximum"]],
        "Ticks in a scenario": [keys["ticks"]["maximum"]],
        "Groups; cues": [keys["groups"]["maxItems"], keys["script"]["maxItems"]],
        "Measures; places of a `quickest` goal": code("components.script", "MAX_MEASURES", "MAX_EXIT_OPTIONS"),
        "Goals that have several places": code("components.goal", "MAX_CHOICE_LISTS"),
        "A group's arrivals in a second": code("content.script.schema", "MAX_RATE"),
        "Rows of `--trajectories`": code("cli.report.logs", "MAX_TRAJECTORY_ROWS"),
        "Agents in a report's animation; its frames": code("cli.report.history", "MAX_ANIMATED_AGENTS", "MAX_FRAMES"),
        "Runs in a sweep": code("cli.sweep.grid", "MAX_RUNS"),
        "Workers that may die on one run": code("cli.sweep.dispatch", "MAX_DEATHS"),
        "Ticks with exact percentiles of their times": code("cli.tick_times", "MAX_SAMPLES"),
        "A save or recording, unpacked; its manifest": code(
            "simulation.saves.container", "MAX_BYTES", "MAX_MANIFEST_BYTES"
        ),
        "A content or scenario file": code("content.loading.files", "MAX_FILE_BYTES"),
        "Entries in a section": code("content.loading.loader", "MAX_ENTRIES"),
        "A number's distance from zero": code("arguments", "MAX_MAGNITUDE"),
        "Actions": code("components.intent", "MAX_ACTIONS"),
        "Tags": [code("components.tags", "MAX_TAGS")[0] - 1],  # one bit is never set
        "Attributes": code("components.attributes", "MAX_ATTRIBUTES"),
        "Varying magnitudes in one effect": code("components.effects", "MAX_INPUTS"),
        "Periods of an effect in a second": [1 / code("content.effects.schema", "MIN_PERIOD")[0]],
        "Equipment worn at once": [code("components.abilities", "MAX_WORN")[0] - 1],  # the kind itself takes a place
        "Armour slots; body zones": code("content.armour.schema", "MAX_ARMOUR_SLOTS", "MAX_ZONES"),
        "Different items in an inventory; of each": code("components.items", "MAX_STACKS", "MAX_STACK_SIZE"),
        "Kinds of mount": code("components.mounts.rider", "MAX_MOUNT_KINDS"),
        "A rider's companions": code("components.mounts.rider", "MAX_COMPANIONS"),
        "States of all brains together": code("content.brains.schema", "MAX_STATES"),
        "The reach of a brain's `near`": code("content.brains.schema", "MAX_NEAR_DISTANCE"),
        "Triangles; in one platform": code(
            "spatial", "mesh.cleaning.MAX_TRIANGLES", "platforms.MAX_PLATFORM_TRIANGLES"
        ),
        "Obstacles; triangles in one; in all": code(
            "components.obstacles", "MAX_OBSTACLES", "MAX_OBSTACLE_TRIANGLES", "MAX_MESH_TRIANGLES"
        ),
        "An obstacle's side; its centre's distance outside the level": code(
            "components.obstacles", "MIN_OBSTACLE_SIZE", "MAX_OBSTACLE_SIZE", "MAX_OBSTACLE_DISTANCE"
        ),
        "Bytes in an obstacle's name": code("components.obstacles", "MAX_NAME_BYTES"),
        "Size; distance from the origin": code("spatial", "mesh.cleaning.MAX_LEVEL_SIZE")
        + code("arguments", "MAX_COORDINATE"),
        "A level file, and each file that it refers to": code("spatial.formats.common", "MAX_FILE_BYTES"),
        "Cells in a Tiled or Moving AI map": code("spatial.formats.common", "MAX_MAP_CELLS"),
        "Cells in all layers of a Tiled map": code("spatial.formats.tiled.tile_layers", "MAX_TILES"),
        "Tiled shapes that are walls or volumes": code("spatial.formats.tiled", "MAX_OUTLINES"),
        "Nesting of Tiled groups": code("spatial.formats.tiled.wall_markers", "MAX_GROUP_DEPTH"),
        "glTF triangles that skins and morph targets move": code("spatial.formats.gltf", "MAX_DEFORMED_TRIANGLES"),
        "Corners of a floor plan": code("spatial.formats.plans", "MAX_PLAN_CORNERS"),
        "Corners of a concave face": code("spatial.mesh.triangulation", "MAX_CONCAVE_CORNERS"),
        "Points in one `sample`; pairs in one `neighbour_pairs`": code(
            "spatial", "sampling.MAX_SAMPLES", "neighbours.pairs.MAX_PAIRS"
        ),
        "Square metres of `battlefield`": code("spatial.battlefield", "MIN_AREA", "MAX_AREA"),
        "Navigation cells across a level": code("spatial.navigation.bake", "MAX_CELLS_PER_SIDE"),
        "Navigation cells of uneven ground": [tiles * side**2],
        "A navigating body's radius": code("spatial.navigation.bake", "MIN_AGENT_RADIUS"),
        "A navigated jump": code("spatial.navigation.bake.links", "MAX_LINK_LENGTH"),
        "Cells in one search through air or water, or across a deck; on a perch": code(
            "systems.navigation.off_mesh", "free_space.MAX_LATTICE_CELLS", "perches.MAX_PERCH_NODES"
        ),
        "Round trips, and seconds, within which two platforms must meet": code(
            "systems.navigation.off_mesh.docks", "MAX_TRANSFER_TRIPS", "MAX_TRANSFER_SECONDS"
        ),
        "Places at which to board platforms": code("systems.navigation.off_mesh.docks", "MAX_DOCKS"),
        "Round trips for which a body tries to get on or off a platform": code(
            "systems.navigation.off_mesh.riding", "MAX_ROUND_TRIPS"
        ),
        "Flights, dives, perches and rides on the way to one goal": code(
            "systems.navigation.off_mesh.planning", "MAX_OFF_MESH_LEGS"
        ),
        "Flow fields at a time": code("systems.navigation.search_state", "MAX_FLOW_FIELDS"),
        "`max_clients`": code("net.server", "MAX_CLIENTS"),
        "Connections beyond `max_clients`": code("net.server", "_MAX_PENDING_CONNECTIONS"),
        "`max_in_view`": code("net.replication.views", "MAX_IN_VIEW"),
        "Entities at once on a server": code("net.protocol.wire", "MAX_SLOTS"),
        "A client's reliable message": code("net.transport.endpoints", "MAX_CLIENT_MESSAGE"),
        "A client's messages in a tick, on average; in a second": [
            *code("net.players", "_MAX_MESSAGES_PER_TICK"),
            *code("net.transport.quic", "_MAX_BYTES_PER_SECOND"),
        ],
        "A client's calls in a tick; their bytes; those that wait": [
            *code("net.protocol.calls", "MAX_CALLS_PER_TICK", "MAX_CALL_BYTES"),
            *code("net.access.call_sender", "MAX_WAITING_CALLS"),
        ],
        "Refusals that wait to be sent to a client": code("net.access.call_receiver", "MAX_UNSENT_REFUSALS"),
        "Inputs ahead of the server": code("net.protocol.schema", "MAX_SECONDS_AHEAD"),
        "Silence before the hello; while loading; in play; with no packet at all": [
            *code("net.server", "_HELLO_TIMEOUT", "_READY_TIMEOUT", "_PLAYER_TIMEOUT"),
            *code("net.transport.endpoints", "_IDLE_TIMEOUT"),
        ],
        "The wait of a player's own event; of another nearby": code(
            "net.replication.event_queue", "MAX_ESSENTIAL_WAIT", "MAX_NEARBY_WAIT"
        ),
        "How far a body may have gone, and be hit where it was seen": code("components.network", "MAX_REWIND_DISTANCE"),
    }


def test_every_stated_number_is_the_one_in_force():
    assert in_force() == STATED
