// The paths workload on Recast and Detour, as C functions for detour.py to call. Y is up.

#include <cmath>
#include <memory>
#include <vector>

#include <recastnavigation/DetourNavMesh.h>
#include <recastnavigation/DetourNavMeshBuilder.h>
#include <recastnavigation/DetourNavMeshQuery.h>
#include <recastnavigation/Recast.h>

constexpr float CELL_SIZE = 0.25f;
// These are RecastDemo's defaults.
constexpr float CELL_HEIGHT = 0.2f;
constexpr int MIN_REGION_CELLS = 8 * 8;
constexpr int MERGE_REGION_CELLS = 20 * 20;
constexpr float MAX_EDGE_METRES = 12;
constexpr float MAX_EDGE_ERROR_CELLS = 1.3f;
constexpr float DETAIL_SPACING_CELLS = 6;

constexpr int MAX_NODES = 8192;  // enough for whole paths; each search clears a table in proportion to it
constexpr float SEARCH_EXTENTS[3] = {1, 1, 1};

struct AgentSize { float radius, height, step_height, slope_deg; };

struct Pathfinder {
    dtNavMesh navmesh;
    dtNavMeshQuery query;
    dtQueryFilter filter;
    std::vector<dtPolyRef> corridor = std::vector<dtPolyRef>(MAX_NODES);
    std::vector<float> straight_path = std::vector<float>(3 * MAX_NODES);
    std::vector<float> corners;  // of all the paths of the last batch
};

template <class T> using Owned = std::unique_ptr<T, void (*)(T *)>;

// Voxelises the triangles, and leaves in `walkable` the spans on which the agent fits.
static bool build_walkable(rcContext &context, const float *vertices, int vertex_count, const int *faces,
                           int face_count, const AgentSize &agent, rcCompactHeightfield &walkable) {
    const int height = std::ceil(agent.height / CELL_HEIGHT);
    const int climb = std::floor(agent.step_height / CELL_HEIGHT);
    float low[3], high[3];
    int columns, rows;
    rcCalcBounds(vertices, vertex_count, low, high);
    rcCalcGridSize(low, high, CELL_SIZE, &columns, &rows);

    Owned<rcHeightfield> solid(rcAllocHeightfield(), rcFreeHeightField);
    std::vector<unsigned char> areas(face_count);
    rcMarkWalkableTriangles(&context, agent.slope_deg, vertices, vertex_count, faces, face_count, areas.data());
    if (!rcCreateHeightfield(&context, *solid, columns, rows, low, high, CELL_SIZE, CELL_HEIGHT) ||
        !rcRasterizeTriangles(&context, vertices, vertex_count, faces, areas.data(), face_count, *solid, climb))
        return false;
    rcFilterLowHangingWalkableObstacles(&context, climb, *solid);
    rcFilterLedgeSpans(&context, height, climb, *solid);
    rcFilterWalkableLowHeightSpans(&context, height, *solid);
    return rcBuildCompactHeightfield(&context, height, climb, *solid, walkable) &&
           rcErodeWalkableArea(&context, std::ceil(agent.radius / CELL_SIZE), walkable);
}

static bool build_polygons(rcContext &context, rcCompactHeightfield &walkable, rcPolyMesh &mesh,
                           rcPolyMeshDetail &detail) {
    Owned<rcContourSet> contours(rcAllocContourSet(), rcFreeContourSet);
    return rcBuildDistanceField(&context, walkable) &&
           rcBuildRegions(&context, walkable, 0, MIN_REGION_CELLS, MERGE_REGION_CELLS) &&
           rcBuildContours(&context, walkable, MAX_EDGE_ERROR_CELLS, MAX_EDGE_METRES / CELL_SIZE, *contours) &&
           rcBuildPolyMesh(&context, *contours, DT_VERTS_PER_POLYGON, mesh) &&
           rcBuildPolyMeshDetail(&context, mesh, walkable, DETAIL_SPACING_CELLS * CELL_SIZE, CELL_HEIGHT, detail);
}

static bool build_tile(const rcPolyMesh &mesh, const rcPolyMeshDetail &detail, const AgentSize &agent,
                       dtNavMesh &navmesh) {
    const std::vector<unsigned short> flags(mesh.npolys, 1);  // the default filter refuses a polygon with none
    dtNavMeshCreateParams params{};
    params.verts = mesh.verts;
    params.vertCount = mesh.nverts;
    params.polys = mesh.polys;
    params.polyAreas = mesh.areas;
    params.polyFlags = flags.data();
    params.polyCount = mesh.npolys;
    params.nvp = mesh.nvp;
    params.detailMeshes = detail.meshes;
    params.detailVerts = detail.verts;
    params.detailVertsCount = detail.nverts;
    params.detailTris = detail.tris;
    params.detailTriCount = detail.ntris;
    params.walkableHeight = agent.height;
    params.walkableRadius = agent.radius;
    params.walkableClimb = agent.step_height;
    params.cs = CELL_SIZE;
    params.ch = CELL_HEIGHT;
    params.buildBvTree = true;
    rcVcopy(params.bmin, mesh.bmin);
    rcVcopy(params.bmax, mesh.bmax);
    unsigned char *data;
    int size;
    return dtCreateNavMeshData(&params, &data, &size) && dtStatusSucceed(navmesh.init(data, size, DT_TILE_FREE_DATA));
}

// Appends a path's corners, and returns how many: 0 if there is no path, and -1 if the search ran out of memory.
static int find_path(Pathfinder &finder, const float *start, const float *goal) {
    dtPolyRef first = 0, last = 0;
    float from[3], to[3];
    finder.query.findNearestPoly(start, SEARCH_EXTENTS, &finder.filter, &first, from);
    finder.query.findNearestPoly(goal, SEARCH_EXTENTS, &finder.filter, &last, to);
    if (!first || !last) return 0;

    int polygons = 0, count = 0;
    dtPolyRef *corridor = finder.corridor.data();
    const auto status = finder.query.findPath(first, last, from, to, &finder.filter, corridor, &polygons, MAX_NODES);
    if (dtStatusDetail(status, DT_OUT_OF_NODES | DT_BUFFER_TOO_SMALL)) return -1;
    if (dtStatusFailed(status) || dtStatusDetail(status, DT_PARTIAL_RESULT)) return 0;

    float *points = finder.straight_path.data();
    finder.query.findStraightPath(from, to, corridor, polygons, points, nullptr, nullptr, &count, MAX_NODES);
    finder.corners.insert(finder.corners.end(), points, points + 3 * count);
    return count;
}

extern "C" {

const char *compiler() { return __VERSION__; }

// Returns null if the bake fails.
Pathfinder *create(const float *vertices, int vertex_count, const int *faces, int face_count, const AgentSize *agent) {
    rcContext context(false);
    Owned<rcCompactHeightfield> walkable(rcAllocCompactHeightfield(), rcFreeCompactHeightfield);
    Owned<rcPolyMesh> mesh(rcAllocPolyMesh(), rcFreePolyMesh);
    Owned<rcPolyMeshDetail> detail(rcAllocPolyMeshDetail(), rcFreePolyMeshDetail);
    auto finder = std::make_unique<Pathfinder>();
    const bool is_baked = build_walkable(context, vertices, vertex_count, faces, face_count, *agent, *walkable) &&
                          build_polygons(context, *walkable, *mesh, *detail) &&
                          build_tile(*mesh, *detail, *agent, finder->navmesh) &&
                          dtStatusSucceed(finder->query.init(&finder->navmesh, MAX_NODES));
    return is_baked ? finder.release() : nullptr;
}

void destroy(Pathfinder *finder) { delete finder; }

// Returns the corners of all the paths, valid until the next call. Fills `counts` as find_path gives them.
const float *find_paths(Pathfinder *finder, const float *starts, const float *goals, int pairs, int *counts) {
    finder->corners.clear();
    for (int pair = 0; pair < pairs; ++pair) counts[pair] = find_path(*finder, starts + 3 * pair, goals + 3 * pair);
    return finder->corners.data();
}

}
