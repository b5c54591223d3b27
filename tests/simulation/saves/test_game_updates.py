"""Saves across a game's updates: other names, other members, and more features and content."""

import ast
import re
from enum import IntEnum, IntFlag, StrEnum

import numpy as np
import pytest

import warband as wb
from warband.components.body import Body
from warband.content import KINDS, Model, Part, setting
from warband.ecs import (
    EMPTY,
    Added,
    Array,
    Buffer,
    Changed,
    Commands,
    FixedList,
    Mut,
    Reader,
    Removed,
    Span,
    Time,
    Vec2,
    Vec3,
    component,
    event,
    f32,
    i32,
    resource,
    struct,
    system,
    u8,
)
from warband.errors import ContentError, ReplayError, SaveError, UsageError
from warband.simulation.saves import renames


@pytest.fixture
def define(request):
    """A class of this test's game, as one version of it declares that. A later call is a later version."""
    module = "game_" + re.sub(r"\W", "_", request.node.name)

    def define(decorator, name, /, **fields):
        members = {"__module__": module, "__annotations__": {key: kind for key, (kind, _) in fields.items()}}
        return decorator(type(name, (), members | {key: default for key, (_, default) in fields.items()}))

    return define


@pytest.fixture
def save(flat_level, tmp_path):
    def save(*entities, resources=(), events=(), systems=()):
        sim = wb.Simulation(flat_level, features=[])
        for each in resources:
            sim.world.set_resource(each)
        for each in systems:
            sim.add_system(each, "input")
        for components in entities:
            sim.world.spawn(*components)
        for each in events:
            sim.world.send(each)
        sim.save(tmp_path / "a.warband")
        return tmp_path / "a.warband"

    return save


def suggested(error):
    return ast.literal_eval(re.search(r"renamed=(\{.*\})", str(error.value))[1])


def test_a_class_and_its_fields_are_renamed(define, save):
    path = save([define(component, "Purse", coins=(i32, 0), spare=(f32, 0), keys=(u8, 0))(7, 1.5, 2)])
    wallet = define(component, "Wallet", keys=(u8, 0), gold=(int, 0), luck=(f32, 0.5))
    loaded = wb.Simulation.load(path, renamed={"Purse": "Wallet", "Purse.coins": "gold", "Purse.spare": None})
    assert loaded.world.get(1, wallet) == wallet(2, 7, 0.5)


def test_a_field_lost_and_one_gained_is_refused_with_the_line_to_write(define, save):
    path = save([define(component, "Purse", spare=(f32, 0), coins=(i32, 0))(1.5, 7)])
    purse = define(component, "Purse", gold=(i32, 0))
    with pytest.raises(SaveError, match="Purse lost a field and gained another") as error:
        wb.Simulation.load(path)
    assert suggested(error) == {"Purse.spare": None, "Purse.coins": "gold"}
    assert wb.Simulation.load(path, renamed=suggested(error)).world.get(1, purse).gold == 7
    assert wb.Simulation.load(path, renamed={"Purse.spare": None, "Purse.coins": None}).world.get(1, purse).gold == 0


def test_two_fields_change_places_and_names_that_are_not_in_the_file_are_passed_over(define, save):
    pair = define(component, "Pair", a=(i32, 0), b=(i32, 0))
    renamed = {"Pair.a": "b", "Pair.b": "a", "Pair.older": "a", "Gone": None}
    assert wb.Simulation.load(save([pair(1, 2)]), renamed=renamed).world.get(1, pair) == pair(2, 1)


def test_a_fixed_list_takes_another_capacity_if_its_items_fit(define, save):
    def version(capacity, default=EMPTY):
        return define(
            component, "Trail", ids=(FixedList[i32, capacity], default), bends=(FixedList[Vec2, capacity], EMPTY)
        )

    path = save([version(4)([5, 0, 0], [(1, 2)])])
    for capacity, default in [(4, EMPTY), (3, EMPTY), (6, [9] * 6)]:
        trail = version(capacity, default)
        world = wb.Simulation.load(path).world
        assert world.get(1, trail) == trail([5, 0, 0], [Vec2(1, 2)])
        assert not world.read(1, trail)["ids"]["slots"][0, 3:].any()
    version(2)
    with pytest.raises(SaveError, match=r"Trail\.ids can no longer hold"):
        wb.Simulation.load(path)


def test_within_structs_arrays_and_buffers(define, save):
    slot = define(struct, "Slot", item=(i32, 0))
    bag = define(component, "Bag", slots=(Array[slot, 2], EMPTY))
    shop = define(resource, "Shop", stock=(Buffer[slot], EMPTY), prices=(Span[i32], EMPTY))
    sim = wb.Simulation.load(path := save([bag([slot(3), slot(4)])], resources=[shop(prices=np.int32([8]))]))
    sim.world.resource(shop).stock.append(slot(5))
    sim.save(path)

    stack = define(struct, "Stack", count=(u8, 1), ware=(i32, 0))
    bag = define(component, "Bag", slots=(Array[stack, 3], [stack(), stack(), stack(9, 9)]))
    shop = define(resource, "Shop", costs=(Span[i32], EMPTY), wares=(Buffer[stack], EMPTY))
    with pytest.raises(SaveError, match="lost a field") as error:
        wb.Simulation.load(path)
    assert set(suggested(error)) == {"Slot.item", "Shop.stock", "Shop.prices"}
    world = wb.Simulation.load(path, renamed={"Slot.item": "ware", "Shop.stock": "wares", "Shop.prices": "costs"}).world
    assert list(world.get(1, bag).slots) == [stack(1, 3), stack(1, 4), stack(9, 9)]
    assert (list(world.resource(shop).wares), list(world.resource(shop).costs)) == ([stack(1, 5)], [8])


def test_a_class_is_dropped_and_its_entities_stay(define, save):
    tired, tall = define(component, "Tired", hours=(i32, 0)), define(component, "Tall", metres=(f32, 0))
    path = save(
        [tall(1)], [tall(2), tired(3)], [tired(4)], [tall(5)], resources=[define(resource, "Old", n=(int, 0))(1)]
    )
    loaded = wb.Simulation.load(path, renamed={"Tired": None, "Old": None})
    assert loaded.world.read([1, 2, 4], tall)["metres"].tolist() == [1, 2, 5]
    assert (len(loaded.world), loaded.world.has([1, 2, 3, 4], tired).any()) == (4, False)


def test_waiting_events_follow_their_class_and_their_system(define, save):
    def reader(name, toll, tally):
        def function(toll, tally):
            tally.sum += toll.n

        function.__annotations__ = {"toll": toll, "tally": Mut[tally]}
        function.__name__ = name
        function.__qualname__ = name
        return system(function)

    tally, toll = define(resource, "Tally", sum=(int, 0)), define(event, "Toll", n=(int, 0))
    path = save(events=[toll(5)], systems=[reader("hear", toll, tally)])
    chime = define(event, "Chime", n=(int, 0))
    loaded = wb.Simulation.load(path, renamed={"Toll": "Chime", "hear": "listen"})
    loaded.add_system(reader("listen", chime, tally), "input")
    loaded.step(2)
    assert loaded.world.resource(tally).sum == 5


PURSE_RENAMED = {"Purse": "Wallet", "Purse.coins": "gold"}


def record_a_purse(flat_level, path, purse, first_spawn_tick):
    """Record 180 ticks, with a spawn on the given tick (None: beforehand) and a write on tick 130. Gives the entity."""
    sim = wb.Simulation(flat_level, features=[], seed=3)
    sim.spawn("soldier", at=(0, 0, 0)).steer(forward=1)
    entity = sim.world.spawn(purse(7)) if first_spawn_tick is None else 0
    with sim.record(path):
        if first_spawn_tick is not None:
            sim.step(first_spawn_tick)
            entity = sim.world.spawn(purse(7))
        sim.step(130 - sim.tick)
        sim.world.add(entity, purse(9))
        sim.step(50)
    return entity


@pytest.mark.parametrize("first_spawn_tick", [None, 0, 70], ids=["before the recording", "at its start", "later"])
def test_a_recording_is_verified_after_a_class_and_its_field_are_renamed(
    define, flat_level, tmp_path, first_spawn_tick
):
    path = tmp_path / "a.recording"
    entity = record_a_purse(flat_level, path, define(component, "Purse", coins=(i32, 0)), first_spawn_tick)
    wallet = define(component, "Wallet", gold=(i32, 0))
    replayed = wb.Simulation.replay(path, renamed=PURSE_RENAMED)
    assert (replayed.tick, replayed.world.get(entity, wallet)) == (180, wallet(9))


def observers_of(cls, filtered_name):
    def read(added: Reader[Added[cls]], changed: Reader[Changed[cls]], removed: Reader[Removed[cls]]) -> None:
        pass

    def filtered(held: cls) -> None:
        pass

    filtered.__qualname__ = filtered_name
    return [system(read), system(changed=cls)(filtered)]


@pytest.mark.parametrize("ticks_before", [0, 2])
def test_a_recording_is_verified_after_an_observed_class_is_renamed(define, flat_level, tmp_path, ticks_before):
    purse = define(component, "Purse", coins=(i32, 0))
    sim = wb.Simulation(flat_level, features=[])
    for each in observers_of(purse, "count"):
        sim.add_system(each, "effects")
    entities = [sim.world.spawn(purse(5)), sim.world.spawn(purse(6))]
    sim.step(ticks_before)
    with sim.record(tmp_path / "a.recording"):
        sim.step(2)
        sim.world.despawn(entities[0])
        sim.world.add(entities[1], purse(9))
        sim.step(2)
    wallet = define(component, "Wallet", gold=(i32, 0))
    systems = {"effects": observers_of(wallet, "tally")}
    for old in ("Purse", f"{purse.__module__}.Purse"):
        renamed = {old: "Wallet", "Purse.coins": "gold", "count": "tally"}
        replayed = wb.Simulation.replay(tmp_path / "a.recording", systems=systems, renamed=renamed)
        assert replayed.world.get(entities[1], wallet) == wallet(9)


@pytest.mark.parametrize("first_spawn_tick", [None, 70], ids=["before the recording", "later"])
def test_the_same_renames_serve_a_recording_that_was_made_after_them(define, flat_level, tmp_path, first_spawn_tick):
    path = tmp_path / "a.recording"
    wallet = define(component, "Wallet", gold=(i32, 0))
    entity = record_a_purse(flat_level, path, wallet, first_spawn_tick)
    assert wb.Simulation.replay(path, renamed=PURSE_RENAMED).world.get(entity, wallet) == wallet(9)


@pytest.mark.parametrize("first_spawn_tick", [None, 0], ids=["before the recording", "at its start"])
def test_a_replay_with_renames_still_notices_a_divergence(define, flat_level, tmp_path, first_spawn_tick):
    path = tmp_path / "a.recording"
    record_a_purse(flat_level, path, define(component, "Purse", coins=(i32, 0)), first_spawn_tick)
    wallet = define(component, "Wallet", gold=(i32, 0))

    @system
    def tax(held: Mut[wallet], time: Time) -> None:
        if time.tick == 100:
            held.gold -= 1

    with pytest.raises(ReplayError, match="between ticks 60 and 120"):
        wb.Simulation.replay(path, renamed=PURSE_RENAMED, systems={"effects": [tax]})


@pytest.mark.parametrize(
    ("renamed", "message"),
    [
        ({"Purse.coins": "golf"}, "Did you mean 'gold'"),
        ({"Purse.coins": "gold", "Purse.gems": "gold"}, "of both coins and gems"),
        ({"Purse": "Nothing"}, "renamed to Nothing, which is not defined"),
    ],
)
def test_a_rename_that_cannot_be_is_refused(define, save, renamed, message):
    path = save([define(component, "Purse", coins=(i32, 0), gems=(i32, 0))()])
    purse = define(component, "Purse", gold=(i32, 0))
    with pytest.raises(SaveError, match=message):
        wb.Simulation.load(path, renamed=renamed)
    with pytest.raises(UsageError, match="`renamed` is"):
        wb.Simulation.load(path, renamed={"Purse": purse})


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [(f32, 1, (Vec3, Vec3(0, 0, 0))), (Vec3, Vec3(1, 2, 3), (f32, 0)), (float, 1e300, (f32, 0))],
)
def test_a_value_that_its_field_can_no_longer_hold_is_not_lost_in_silence(define, save, before, value, after):
    path = save([define(component, "Spot", at=(before, value))()])
    spot = define(component, "Spot", at=after)
    with pytest.raises(SaveError, match=r"Spot\.at can no longer hold"):
        wb.Simulation.load(path)
    assert wb.Simulation.load(path, renamed={"Spot.at": None}).world.get(1, spot) == spot()


@pytest.mark.parametrize("kind", [IntEnum, StrEnum, IntFlag])
def test_an_enum_keeps_its_meaning(define, save, kind):
    def armed(names):
        weapon = kind("Weapon", names)
        return weapon, define(
            component, "Armed", held=(weapon, weapon.SWORD), spare=(Array[weapon, 2], [weapon.SWORD] * 2)
        )

    weapon, old = armed("SWORD BOW SLING")
    both = weapon.SWORD | weapon.BOW if kind is IntFlag else weapon.SWORD
    path = save([old(weapon.BOW, [both, weapon.BOW])])
    weapon, new = armed("AXE BOW SPEAR SWORD")
    both = weapon.SWORD | weapon.BOW if kind is IntFlag else weapon.SWORD
    assert wb.Simulation.load(path).world.get(1, new) == new(weapon.BOW, [both, weapon.BOW])
    weapon, new = armed("SWORD SLING LONGBOW")
    with pytest.raises(SaveError, match="can no longer hold BOW") as error:
        wb.Simulation.load(path)
    assert wb.Simulation.load(path, renamed=suggested(error)).world.get(1, new).held is weapon.LONGBOW


def test_built_in_renames_are_a_migration_for_each_version(flat_level, tmp_path, monkeypatch):
    sim = wb.Simulation(flat_level, features=[])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    sim.save(tmp_path / "a.warband")
    swap = {"warband.components.body.Body.radius": "height", "warband.components.body.Body.height": "radius"}
    saved = renames.VERSION
    for later, swapped_from, is_swapped in ((0, [-1], False), (1, [0], True), (2, [0, 1], False)):
        monkeypatch.setattr(renames, "VERSION", saved + later)
        monkeypatch.setattr(renames, "migration_from", {saved + each: swap for each in swapped_from}.get)
        body = wb.Simulation.load(tmp_path / "a.warband", renamed={"Body.team": None}).world.get(hero.id, Body)
        assert (body.radius > body.height) == is_swapped


@resource
class Waves:
    sizes: Span[int] = EMPTY
    begun: int = 0
    log: Buffer[int] = EMPTY


@pytest.mark.parametrize("hook", ["resources", "tables"])
def test_state_beside_a_span_is_saved_and_the_span_only_if_it_was_replaced(flat_level, tmp_path, hook):
    def version(*sizes):
        return [wb.Feature("waves", **{hook: lambda _: [Waves(np.array(sizes))]})]

    sim = wb.Simulation(flat_level, features=version(1, 2))
    path = tmp_path / "a.warband"
    waves = sim.world.resource(Waves)
    waves.begun = 10
    waves.log.append(4)
    sim.save(path)
    loaded = wb.Simulation.load(path, features=version(5, 6, 7)).world.resource(Waves)
    assert (list(loaded.sizes), loaded.begun, list(loaded.log)) == ([5, 6, 7], 10, [4])
    waves.sizes = np.array([9])
    sim.save(path)
    assert list(wb.Simulation.load(path, features=version(5, 6, 7)).world.resource(Waves).sizes) == [9]


class Lantern(Model):
    burns_for: float = setting(60, "s", "How long its oil lasts.")


LANTERN = Part(KINDS, "lantern", Lantern)


@component
class Oil:
    seconds: f32 = 0
    lit_at: f32 = 0


@component
class Lighthouse:
    pass


LANTERNS = wb.Feature(
    "lanterns",
    sections=[LANTERN],
    resources=lambda _: [Waves(np.arange(2), begun=3)],
    started=lambda context: context.world.spawn(Lighthouse()),
    components=lambda _, spawn: [Oil(lantern.burns_for)] if (lantern := spawn.kind.part(LANTERN)) else [],
    spawned=lambda context, spawn, ids: (
        spawn.kind.part(LANTERN) and context.world.write(ids, Oil, lit_at=spawn.positions[:, 0])
    ),
)


def test_a_new_feature_starts_and_gives_its_components_once(flat_level, tmp_path):
    sim = wb.Simulation(flat_level, features=[])
    path = tmp_path / "a.warband"
    sim.spawn_many("soldier", at=[(2, 0, 0), (4, 0, 0)])
    sim.spawn("dummy", at=(6, 0, 0))
    sim.save(path)
    update = {"features": [LANTERNS], "content": [{"kinds": {"soldier": {"lantern": {"burns_for": 9}}}}]}
    sim = wb.Simulation.load(path, **update)
    assert sim.world.read([1, 2], Oil).tolist() == [(9, 2), (9, 4)]
    assert sim.world.resource(Waves).begun == 3
    sim.world.remove(1, Oil)
    sim.step(5)
    sim.save(path)
    assert wb.Simulation.load(path, **update).checksum() == sim.checksum()
    update["content"].append({"kinds": {"soldier": {"lantern": {"burns_for": 5}}}})
    again = wb.Simulation.load(path, **update)
    assert (again.world.has([1, 2], Oil).tolist(), len(again.world)) == ([False, True], 4)


OLD_CONTENT = {
    "effects": {"blessed": {"duration": 100, "grants": ["State.Blessed"], "plus": {"max_health": 20}}},
    "abilities": {"shout": {"input": "shout", "everyone": True, "cooldown": 100}},
    "tags": {"Title": {}},
}
NEW_CONTENT = {
    "effects": {"aaa": {"duration": 1, "grants": ["Title.Duke", *(f"Aaa.T{n}" for n in range(70))]}},
    "abilities": {"jump": {"input": "leap"}},
    "attributes": {f"stat_{n}": {"base": n} for n in range(12)},
    "equipment": {"hat": {"slot": "head"}},
    "kinds": {"giant": {"extends": "soldier", "height": 3}, "soldier": {"character": {"equipment": {"head": "hat"}}}},
    "brains": {"fighter": {"states": {"asleep": {}}}},
}


@pytest.mark.parametrize("features", [["brains", "melee", "mobility", "skills"], wb.FEATURES])
def test_new_content_and_features_leave_what_was_saved_with_its_meaning(flat_level, tmp_path, features):
    sim = wb.Simulation(flat_level, features=features, content=[OLD_CONTENT])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    others = sim.spawn_many("soldier", at=[(20, 0, 0), (22, 0, 0)], brain="fighter", team=[1, 2])
    hero.grant_tag("Title")
    hero.apply_effect("blessed")
    hero.hold("shout")
    sim.step(20)
    sim.save(tmp_path / "a.warband")
    loaded = wb.Simulation.load(tmp_path / "a.warband", features=wb.FEATURES, content=[NEW_CONTENT])
    assert loaded.crowd(others.id).brain_state.tolist() == others.brain_state.tolist()
    hero = loaded.character(hero.id)
    for _ in range(2):
        assert hero.has_tags(all=["State.Blessed", "Title"], none=["Aaa", "Title.Duke"], exact=True)
        assert (hero.attribute("max_health"), hero.attribute("stat_11")) == (120, 11)
        loaded.step(30)
        loaded.validate()
    hero.release("shout")
    hero.activate("shout")
    hero.press("mount")
    loaded.step(60)
    assert loaded.events("ability_refused").reason[0] == "cooldown"
    assert (hero.wears("hat"), hero.session.state, loaded.spawn("giant", at=(9, 9, 0)).height) == (True, "mounted", 3)
    loaded.save(tmp_path / "b.warband")
    assert wb.Simulation.load(tmp_path / "b.warband").checksum() == loaded.checksum()


def test_new_content_that_is_wrong_or_takes_away_is_refused(flat_level, tmp_path):
    wb.Simulation(flat_level, features=[], content=[OLD_CONTENT]).save(path := tmp_path / "a.warband")
    with pytest.raises(ContentError, match="there is no such key"):
        wb.Simulation.load(path, content=[{"kinds": {"soldier": {"hieght": 2}}}])
    with pytest.raises(SaveError, match=r"takes away \[effects\.blessed\]"):
        wb.Simulation.load(path, content=[{"effects": {"unset": ["blessed"]}}])


def test_content_that_was_unset_from_python_stays_unset(flat_level, tmp_path):
    content = [{"kinds": {"ghost": {"extends": "soldier"}}}, {"kinds": {"ghost": None}}]
    wb.Simulation(flat_level, features=[], content=content).save(tmp_path / "a.warband")
    assert "ghost" not in wb.Simulation.load(tmp_path / "a.warband").content[KINDS]


@resource
class Nest:
    prefab: Span[int] = EMPTY


@system
def hatch(nest: Nest, commands: Commands) -> None:
    commands.spawn_prefab(nest.prefab)


def test_a_prefab_spawns_the_same_after_its_component_has_changed(define, flat_level, tmp_path):
    weapon = IntEnum("Weapon", "SWORD AXE")
    goblin = define(component, "Goblin", health=(i32, 0), weapon=(weapon, weapon.SWORD))
    sim = wb.Simulation(flat_level, features=[])
    sim.world.set_resource(Nest(sim.world.prefab(Oil(3), goblin(77, weapon.AXE))))
    sim.save(tmp_path / "a.warband")
    for _ in range(2):
        loaded = wb.Simulation.load(tmp_path / "a.warband", systems={"input": [hatch]})
        loaded.step()
        spawned = loaded.world.get(1, goblin)
        assert (spawned.health, spawned.weapon, loaded.world.get(1, Oil).seconds) == (77, weapon.AXE, 3)
        weapon = IntEnum("Weapon", "CLUB SWORD AXE")
        goblin = define(component, "Goblin", weapon=(weapon, weapon.CLUB), gold=(int, 0), health=(i32, 0))


def test_an_update_keeps_what_a_player_chose_and_learnt(flat_level, tmp_path):
    slow = {"duration": 99, "percent": {"move_speed": {"caller": "slow"}}}
    sim = wb.Simulation(flat_level, content=[{"effects": {"slowed": slow}}])
    hero, plain = sim.spawn_many("soldier", at=[(0, 0, 0), (5, 0, 0)])
    hero.equip("two_handed")
    hero.grant_xp(5000)
    assert hero.learn("Vitality1").ok
    hero.apply_effect("slowed", slow=-30)
    sim.step()
    sim.save(path := tmp_path / "a.warband")
    update = {
        "effects": {"aura": {"infinite": True, "grants": ["State.Aura"]}},
        "equipment": {"two_handed": {"effects": ["aura"]}},
        "kinds": {"soldier": {"character": {"equipment": {"weapon": "wrist"}}}},
        "skills": {"Vitality1": {"tag": "Skill.Vit"}},
    }
    loaded = wb.Simulation.load(path, content=[update])
    loaded.step(2)
    hero, plain = loaded.crowd([hero.id, plain.id])
    assert (hero.wears("two_handed"), hero.has_tag("State.Aura"), hero.skills) == (True, True, ["Vitality1"])
    assert (plain.wears("wrist"), plain.has_tag("State.Aura"), plain.skills) == (True, False, [])
    hero.unequip("two_handed")
    loaded.step()
    assert not hero.has_tag("State.Aura")
    with pytest.raises(SaveError, match=r"\[effects\.slowed\] other varying magnitudes"):
        wb.Simulation.load(path, content=[{"effects": {"slowed": {"plus": {"armour": {"caller": "bonus"}}}}}])
