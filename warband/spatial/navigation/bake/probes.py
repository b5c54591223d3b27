"""The queries of the level's triangles by which off-mesh links are found and checked, relative to a navmesh."""

from warband.kernel import Span, Vec3, f32, i32, jit, struct
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule, Contact
from warband.spatial.navigation.navmesh import FAR, AgentSize, NavMesh

_MAX_EDGE_CELLS = 4  # the furthest that a floor's real edge is from the centre of its last cell
_EDGE_BISECTIONS = 4


@struct
class LinkScene:
    """A navmesh with its level and its agent."""

    navmesh: NavMesh
    geometry: Geometry
    agent: AgentSize
    components: Span[i32]  # by polygon: equal for those that a walk joins
    max_length: f32  # of a link

    @jit
    def is_water(self, polygon: int) -> bool:
        return self.navmesh.polygons[polygon].is_water

    @jit
    def ray(self, start: Vec3, move: Vec3) -> Contact:
        return self.geometry.ray(self.navmesh.origin + start, move)

    @jit(inline=False)
    def sweep(self, foot: Vec3, move: Vec3, lift: f32) -> Contact:
        """A sweep of the agent's capsule, less its lowest `lift` metres."""
        height = max(self.agent.height - lift, 2 * self.agent.radius)
        start = self.navmesh.origin + foot + Vec3(0, 0, self.agent.height - height)
        return self.geometry.sweep(Capsule(start, self.agent.radius, height), move)

    @jit
    def floor_range(self) -> f32:
        """How far above and below a point its floor is looked for. Polygons and slopes need some even with no step."""
        return max(self.agent.step_height, self.navmesh.cell)

    @jit(inline=False)
    def floor_height(self, point: Vec3) -> f32:
        """The height of the walkable floor that is straight under a point and within a step of it, or -FAR."""
        reach = self.floor_range()
        hit = self.ray(point + Vec3(0, 0, reach), Vec3(0, 0, -2 * reach))
        is_floor = hit.found and hit.normal.z >= self.agent.min_normal_z
        return point.z + reach * (1 - 2 * hit.fraction) if is_floor else f32(-FAR)

    @jit(inline=False)
    def settle(self, point: Vec3) -> tuple[Vec3, Contact]:
        """Where the foot rests within a step of a point, and on what. The point itself if on nothing."""
        reach = self.floor_range()
        radius = self.agent.radius
        sphere = Capsule(self.navmesh.origin + point + Vec3(0, 0, reach), radius, 2 * radius)
        hit = self.geometry.sweep(sphere, Vec3(0, 0, -2 * reach))
        return (point + Vec3(0, 0, reach * (1 - 2 * hit.fraction)) if hit.found and hit.depth == 0 else point), hit

    @jit(inline=False)
    def floor_edge(self, start: Vec3, direction: Vec3) -> tuple[Vec3, bool]:
        """The last point of the floor in a horizontal direction, and whether it ends within a few cells."""
        edge = start
        stride = self.navmesh.cell
        for _ in range(_MAX_EDGE_CELLS):
            ahead = edge + direction * stride
            height = self.floor_height(ahead)
            if height == -FAR:
                for _ in range(_EDGE_BISECTIONS):
                    stride *= 0.5
                    ahead = edge + direction * stride
                    height = self.floor_height(ahead)
                    edge = edge if height == -FAR else ahead.with_z(height)
                return edge, True
            edge = ahead.with_z(height)
        return edge, False
