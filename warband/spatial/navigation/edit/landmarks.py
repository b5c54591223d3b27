"""Landmarks for the nodes that an edit has made, from the baked graph.

An obstacle that only blocks makes no way shorter, so the baked distances stay lower bounds. While any edge shows that
one has, as a bridge does, searches do without landmarks.
"""

from warband.kernel import Mut, assign, copy, f32, i16, jit
from warband.spatial.navigation.edit.editor import MeasuredPlace, NavMeshEditor
from warband.spatial.navigation.graph import LANDMARKS, LandmarkDistances, Waypoint, inset, is_in_sight
from warband.spatial.navigation.graph.landmarks import MAX_LANDMARK_UNITS
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NO_POLYGON

_UNKNOWN = -1
_MIN_GAIN = 2.0  # metres that a way must save, to count as shorter
_MAX_REMEMBERED = 256  # they are searched one by one


@jit
def remember_landmarks(editor: Mut[NavMeshEditor], node: int) -> None:
    """Call it for a node that is being removed. What `_measure` gave depends on its position alone."""
    is_measured = (
        len(editor.baked.graph.nodes) <= node and editor.builder.node_marks[node].fresh != editor.builder.update
    )
    if is_measured and len(editor.measured) < _MAX_REMEMBERED:
        editor.measured.append(MeasuredPlace(editor.builder.nodes[node].point.position, copy(editor.landmarks[node])))


@jit(inline=False)
def update_landmarks(editor: Mut[NavMeshEditor]) -> None:
    builder = editor.builder
    editor.landmarks.resize(len(builder.nodes))
    editor.shortcuts.resize(len(builder.nodes))
    for node in builder.affected:
        if node >= len(editor.baked.graph.nodes) and builder.node_marks[node].fresh == builder.update:
            _measure(editor, node, editor.landmarks[node])
    for node in builder.affected:
        has_shortcut = _has_shortcut(editor, node)
        editor.shortcut_count += has_shortcut - editor.shortcuts[node]
        editor.shortcuts[node] = has_shortcut


@jit(inline=False)
def _measure(editor: NavMeshEditor, node: int, distances: Mut[LandmarkDistances]) -> None:
    """The distances of the baked floor beneath a node, through the baked nodes that are in sight from there."""
    navmesh, graph = editor.baked.navmesh, editor.baked.graph
    position = editor.builder.nodes[node].point.position
    for place in editor.measured:
        if place.position == position:
            assign(distances, place.distances)
            return
    below = navmesh.locate(position)
    is_known = False
    for landmark in range(LANDMARKS):
        distances.units[landmark] = MAX_LANDMARK_UNITS
    if below.polygon != NO_POLYGON and navmesh.is_at(below.position, position, navmesh.snap_distance):
        eye = inset(navmesh, below)
        for member in graph.members_around(below.polygon):
            offset = member.point.position - eye.position
            if not member.is_tangent(offset):
                continue
            units = min(int((offset.length() + member.cost) / graph.landmark_unit), MAX_LANDMARK_UNITS)
            known = graph.landmarks[member.node]
            gain = 0
            for landmark in range(LANDMARKS):
                gain = max(gain, distances.units[landmark] - known.units[landmark] - units)
            if (gain > 0 or not is_known) and is_in_sight(navmesh, eye, member.point):
                is_known = True
                for landmark in range(LANDMARKS):
                    distances.units[landmark] = min(distances.units[landmark], known.units[landmark] + units)
    if not is_known:
        distances.units[0] = _UNKNOWN


@jit(inline=False)
def _has_shortcut(editor: NavMeshEditor, number: int) -> bool:
    """Whether an edge to a node leaves the baked floor, or joins two places that are far apart on it."""
    builder = editor.builder
    node = builder.nodes[number]
    target = editor.landmarks[number]
    for edge in builder.edges[node.first_edge : node.end_edge]:
        source = editor.landmarks[edge.source]
        apart = 0
        for landmark in range(LANDMARKS):
            apart = max(apart, abs(i16(source.units[landmark] - target.units[landmark])))
        gain = f32(apart) * editor.baked.graph.landmark_unit - edge.cost if target.is_known() else f32(FAR)
        if gain > _MIN_GAIN and source.is_known() and not _is_baked_walk(editor, builder.nodes[edge.source], node):
            return True
    return False


@jit(inline=False)
def _is_baked_walk(editor: NavMeshEditor, source: Waypoint, target: Waypoint) -> bool:
    """Whether an edge could be taken with no obstacles. Then any gain is only the baked graph's own error."""
    navmesh = editor.baked.navmesh
    if source.link >= len(navmesh.links):
        return False
    position = source.point.position if source.link == NO_LINK else navmesh.links[source.link].landing.position
    start = navmesh.locate(position)
    return start.polygon != NO_POLYGON and is_in_sight(navmesh, start, target.point)
