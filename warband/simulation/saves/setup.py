"""A simulation's setup is all that it was made from: level, content, features, seed and tick rate."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

import warband
from warband.content import Content
from warband.content.documents import Node
from warband.errors import SaveError
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import CompleteSources, feature_files, select_features
from warband.simulation.features import ALWAYS_ON, OPTIONAL
from warband.simulation.features.script import SCRIPT_FEATURE
from warband.simulation.saves.container import Chunk, JsonObject, reading, unpack
from warband.simulation.simulation import Simulation
from warband.spatial import Level, Platform, Volume
from warband.spatial.mesh.cleaning import clean_mesh

MAX_SETUP_BYTES = 2**30


def pack_setup(sim: Simulation) -> bytes:
    chunk = Chunk()
    put_setup(chunk, sim)
    return chunk.pack(b"SETP")


def unpack_setup(data: bytes, features: Iterable[Feature] = (), threads: int = 1) -> Simulation:
    """A simulation with no entities. `features` are those of the user's own that it may need."""
    with reading("The server's game"):
        chunk = unpack(data, b"SETP", MAX_SETUP_BYTES)
        manifest = chunk.manifest
        chosen = saved_features(manifest, features)
        return Simulation(
            saved_level(chunk),
            seed=manifest["seed"],
            tick_rate=manifest["tick_rate"],
            threads=threads,
            content=saved_content(manifest, chosen),
            features=chosen,
        )


def put_setup(chunk: Chunk, sim: Simulation) -> None:
    chunk.manifest |= {
        "written_by": warband.__version__,
        "seed": sim._context.seed,
        "tick_rate": sim.tick_rate,
        "features": sim.features,
        "level": _put_level(chunk, sim.level),
        **content_entry(sim.content),
    }


def saved_features(manifest: JsonObject, own: Iterable[Feature]) -> tuple[Feature, ...]:
    offered = (*ALWAYS_ON, *OPTIONAL, SCRIPT_FEATURE, *own)
    known = {each.name: each for each in offered if not isinstance(each, str)}
    for name in manifest["features"]:
        if name not in known:
            raise SaveError(f"It needs the feature {name!r}. Pass that Feature in `features`, or to --feature.")
    return select_features([known[name] for name in manifest["features"]])


def content_entry(content: Content) -> JsonObject:
    """The content for a manifest. It has the built-in files too, so a later release cannot renumber or retune it."""
    return {"content": list(map(document_to_json, content._documents)), "first_own": content._first_user_document}


def document_to_json(node: Node) -> object:
    """A content document as JSON. It keeps each None, which unsets its key."""
    if node.is_table:
        return {name: document_to_json(child) for name, child in node.value.items()}
    return list(map(document_to_json, node.value)) if isinstance(node.value, list) else node.value


def saved_content(entry: JsonObject, features: Sequence[Feature]) -> CompleteSources:
    documents = [Node.from_value(dict(document), "its content") for document in entry["content"]]
    first_user_source = int(entry.get("first_own", len(feature_files(features))))  # version 1 does not say
    return CompleteSources(documents, first_user_source)


def _put_level(chunk: Chunk, level: Level) -> JsonObject:
    platforms = [
        vars(each) | {"triangles": chunk.put(each.triangles.astype("<f8").tobytes())} for each in level.platforms
    ]
    return {
        "vertices": chunk.put(level.vertices.astype("<f8").tobytes()),
        "faces": chunk.put(level.faces.astype("<i4").tobytes()),
        "turns": chunk.put(level._mesh.net_winding.astype("<i4").tobytes()),
        "volumes": [vars(each) | {"low": list(each.low), "high": list(each.high)} for each in level.volumes],
        "platforms": platforms,
        "kill_height": level.kill_height,
        "recovery_anchor": level._given_anchor,
        "highest_floor": level._highest_floor,
    }


def saved_level(chunk: Chunk) -> Level:
    saved = chunk.manifest["level"]
    mesh = clean_mesh(chunk.get(saved["vertices"], "<f8", 3), chunk.get(saved["faces"], "<i4", 3))
    turns = chunk.get(saved["turns"], "<i4").astype(np.int32).reshape(mesh.net_winding.shape)
    level = Level(dataclasses.replace(mesh, net_winding=turns))
    level._highest_floor = float(saved["highest_floor"])
    platforms = [each | {"triangles": chunk.get(each["triangles"], "<f8", 3, 3)} for each in saved["platforms"]]
    return level.with_(
        volumes=[Volume(**each) for each in saved["volumes"]],
        platforms=[Platform(**each) for each in platforms],
        kill_height=saved["kill_height"],
        recovery_anchor=saved["recovery_anchor"],
    )
