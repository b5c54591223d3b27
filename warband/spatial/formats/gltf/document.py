"""The JSON of a glTF 2.0 file, as far as it bears on geometry, and the GLB container."""

import struct
from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from warband.errors import LevelError
from warband.spatial.formats.common import decode_text
from warband.spatial.formats.schema import Count, Schema, parse_json, validated

T = TypeVar("T")

_SUPPORTED_EXTENSIONS = ("EXT_mesh_gpu_instancing", "KHR_mesh_quantization")
_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")
# An extension with one of these words in its name changes how a scene looks or sounds, and not its shape.
_COSMETIC_WORDS = frozenset(
    {"material", "materials", "texture", "textures", "lights", "lightmap", "technique", "techniques", "blend"}
    | {"xmp", "audio", "animation", "visibility", "selectability", "hoverability", "lod", "packing", "outline"}
)
COMPRESSION_MESSAGE = "Its meshes are compressed with Draco or meshopt. Export it again without compression."


class Buffer(Schema):
    uri: str | None = None
    length: Count = Field(alias="byteLength")


class BufferView(Schema):
    buffer: Count
    offset: Count = Field(0, alias="byteOffset")
    length: Count = Field(alias="byteLength")
    stride: Count = Field(0, alias="byteStride")
    extensions: dict[str, object] = Field({})


class SparseValues(Schema):
    view: Count = Field(alias="bufferView")
    offset: Count = Field(0, alias="byteOffset")


class SparseIndices(SparseValues):
    component: Literal[5121, 5123, 5125] = Field(alias="componentType")


class Sparse(Schema):
    count: Count
    indices: SparseIndices
    values: SparseValues


class Accessor(Schema):
    view: Count | None = Field(None, alias="bufferView")
    offset: Count = Field(0, alias="byteOffset")
    component: int = Field(alias="componentType")
    normalized: bool = False
    count: Count
    type: str
    sparse: Sparse | None = None


class Primitive(Schema):
    attributes: dict[str, Count]
    indices: Count | None = None
    mode: Annotated[int, Field(ge=0, le=6)] = 4
    targets: list[dict[str, Count]] = Field([])
    extensions: dict[str, object] = Field({})


class Mesh(Schema):
    primitives: list[Primitive]
    weights: tuple[float, ...] = ()


class Instancing(Schema):
    attributes: dict[str, Count]


class NodeExtensions(Schema):
    instancing: Instancing | None = Field(None, alias="EXT_mesh_gpu_instancing")


class Node(Schema):
    children: tuple[Count, ...] = ()
    mesh: Count | None = None
    skin: Count | None = None
    weights: tuple[float, ...] | None = None
    matrix: Annotated[tuple[float, ...], Field(min_length=16, max_length=16)] | None = None
    translation: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)
    scale: tuple[float, float, float] = (1, 1, 1)
    extensions: NodeExtensions | None = None


class Scene(Schema):
    nodes: tuple[Count, ...] = ()


class Skin(Schema):
    joints: tuple[Count, ...]
    inverse_binds: Count | None = Field(None, alias="inverseBindMatrices")


class Asset(Schema):
    version: str | float = "2.0"
    min_version: str = Field("2.0", alias="minVersion")


class Header(Schema):
    """The version and the extensions, which decide whether the rest can be read."""

    asset: Asset | None = None
    required: list[str] = Field([], alias="extensionsRequired")
    used: list[str] = Field([], alias="extensionsUsed")


class Document(Header):
    scene: Count | None = None
    scenes: list[Scene] = Field([])
    nodes: list[Node] = Field([])
    meshes: list[Mesh] = Field([])
    skins: list[Skin] = Field([])
    accessors: list[Accessor] = Field([])
    views: list[BufferView] = Field([], alias="bufferViews")
    buffers: list[Buffer] = Field([])
    animations: list[object] = Field([])

    def unknown_extensions(self) -> list[str]:
        """The optional extensions that may change its shape. An optional compression comes with a plain copy."""
        return [name for name in self.used if _may_change_shape(name) and name not in _COMPRESSIONS]


def parse_document(data: bytes) -> tuple[Document, memoryview | None]:
    """The document, and the binary chunk if it is a GLB that has one."""
    text, binary = _glb_chunks(data) if data.startswith(b"glTF") else (data, None)
    tree = parse_json(decode_text(text, strict=False), "glTF")
    header = validated(Header, tree, "glTF")
    if not set(header.required).isdisjoint(_COMPRESSIONS):
        raise LevelError(COMPRESSION_MESSAGE)
    if unknown := [name for name in header.required if _may_change_shape(name)]:
        raise LevelError(f"It requires the extension {unknown[0]}, which is not read. Export it again without that.")
    if header.asset is None:
        raise LevelError("It cannot be read as glTF: it has no 'asset'. Export it as glTF 2.0.")
    version = header.asset.version if header.asset.min_version == "2.0" else header.asset.min_version
    if str(version).partition(".")[0] != "2" or header.asset.min_version != "2.0":
        raise LevelError(f"It is glTF {version}. Export it as glTF 2.0.")
    return validated(Document, tree, "glTF"), binary


def checked_item(items: Sequence[T], index: int, kind: str) -> T:
    if index >= len(items):
        raise LevelError(f"It refers to {kind} {index}, but has {len(items):,}, numbered from 0. Export it again.")
    return items[index]


def _may_change_shape(extension: str) -> bool:
    return extension not in _SUPPORTED_EXTENSIONS and _COSMETIC_WORDS.isdisjoint(extension.split("_"))


def _glb_chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    cut_short = LevelError("It cannot be read as GLB: it is cut short. Export it again.")
    if len(data) < 20:
        raise cut_short
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise LevelError(f"It is GLB of version {version}. Export it as glTF 2.0.")
    chunks: dict[bytes, memoryview] = {}
    at = 12
    while at + 8 <= min(length, len(data)) and len(chunks) < 2:  # any later chunk belongs to an extension
        size, kind = struct.unpack_from("<I4s", data, at)
        if at + 8 + size > len(data):
            raise cut_short
        if not chunks and kind != b"JSON":
            break
        chunks.setdefault(kind, memoryview(data)[at + 8 : at + 8 + size])
        at += 8 + size
    if not chunks:
        raise LevelError("It cannot be read as GLB: its first chunk is not JSON. Export it again.")
    return bytes(chunks[b"JSON"]), chunks.get(b"BIN\0")
