// The core workloads on EnTT, as C functions for entt.py to call. Each does a whole batch.

#include <cstddef>
#include <utility>

#include <entt/config/version.h>
#include <entt/entity/registry.hpp>

using entt::entity, entt::registry, std::size_t;

struct Position { float x, y, z; };
struct Velocity { float x, y, z; };
struct Fuel { float litres; };
template <int bit> struct Marker {};

template <int... bits>
static void mark(registry &world, entity marked, size_t markers, std::integer_sequence<int, bits...>) {
    ((markers >> bits & 1 ? world.emplace<Marker<bits>>(marked) : void()), ...);
}

template <typename... Stored> static void reserve(registry &world, size_t more) {
    (world.storage<Stored>().reserve(world.storage<Stored>().size() + more), ...);
}

template <typename Query> static void drift(Query moving, float dt) {
    moving.each([dt](Position &position, const Velocity &velocity) {
        position.x += velocity.x * dt;
        position.y += velocity.y * dt;
        position.z += velocity.z * dt;
    });
}

template <typename Component> static size_t copy_all(registry *world, Component *out, size_t capacity) {
    size_t count = 0;
    world->view<Component>().each([&](const Component &each) {
        if (count < capacity) out[count] = each;
        ++count;
    });
    return count;
}

extern "C" {

const char *version() { return ENTT_VERSION; }
const char *compiler() { return __VERSION__; }

registry *create() { return new registry; }
void make_group(registry *world) { world->group<Position, Velocity>(); }
void destroy(registry *world) { delete world; }

void spawn(registry *world, entity *ids, size_t count, const Velocity *velocity) {
    reserve<entity, Position, Velocity>(*world, count);
    world->create(ids, ids + count);
    world->insert<Position>(ids, ids + count);
    world->insert<Velocity>(ids, ids + count, *velocity);
}

void spawn_fuelled(registry *world, size_t count, size_t markers) {
    while (count--) {
        entity created = world->create();
        world->emplace<Fuel>(created, 1.0f);
        mark(*world, created, markers, std::make_integer_sequence<int, 8>{});
    }
}

void iterate_view(registry *world, float dt) { drift(world->view<Position, const Velocity>(), dt); }
void iterate_group(registry *world, float dt) { drift(world->group<Position, Velocity>(), dt); }
void double_fuel(registry *world) { world->view<Fuel>().each([](Fuel &fuel) { fuel.litres *= 2; }); }

void add_fuel(registry *world, const entity *ids, size_t count) { world->insert(ids, ids + count, Fuel{1}); }
void remove_fuel(registry *world, const entity *ids, size_t count) { world->erase<Fuel>(ids, ids + count); }
void despawn(registry *world, const entity *ids, size_t count) { world->destroy(ids, ids + count); }

void get(registry *world, const entity *ids, size_t count, float *out) {
    const auto &velocities = world->storage<Velocity>();
    for (size_t i = 0; i < count; ++i) out[i] = velocities.get(ids[i]).x;
}

size_t positions(registry *world, Position *out, size_t capacity) { return copy_all(world, out, capacity); }
size_t fuel(registry *world, Fuel *out, size_t capacity) { return copy_all(world, out, capacity); }
}
