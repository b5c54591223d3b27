import os
import subprocess
import sys
from enum import StrEnum

import numpy as np
import pytest

import warband as wb
from warband.ecs import EMPTY, Array, Buffer, Mut, Span, Time, component, event, f32, f64, i16, resource, system, u8
from warband.errors import InvariantError, SaveError, UsageError
from warband.simulation.saves import container
from warband.simulation.scenarios import BUILT_IN_SCENARIOS
from warband.spatial import Platform, Volume


@pytest.fixture(scope="module")
def duel(flat_level, tmp_path_factory):
    """In mid-dash and mid-swing, with a press and an effect still to land."""
    sim = wb.Simulation(flat_level, features=["mobility", "melee"])
    hero, foe = sim.spawn_many("soldier", at=[(0, 0, 0), (3, 0, 0)], team=[0, 1])
    hero.press("strike")
    foe.press("dash")
    sim.step(5)
    hero.press("jump")
    foe.apply_effect("damage", amount=10)
    sim.save(path := tmp_path_factory.mktemp("saves") / "duel.warband")
    return sim, path


@pytest.mark.parametrize("name", BUILT_IN_SCENARIOS)
def test_every_scenario_rewinds_and_goes_on_alike_in_a_new_process(name, tmp_path, run_python):
    sim = wb.Scenario.load(name, agents=60).start()
    sim.step(150)
    sim.check_rewind(40)
    sim.save(tmp_path / "a.warband")
    printed = run_python(f"""
        import warband as wb
        sim = wb.Simulation.load({str(tmp_path / "a.warband")!r}, threads=2)
        print(sim.checksum())
        sim.step(600)
        print(sim.checksum())
    """)
    at_save = sim.checksum()
    sim.step(600)
    assert printed.split() == [at_save, sim.checksum()]


def test_what_was_in_flight_lands_after_loading(duel):
    sim, path = duel
    loaded = wb.Simulation.load(path)
    assert loaded.checksum() == sim.checksum()
    loaded.step(30)
    assert loaded.crowd().attribute("health").tolist() == [100, 90]
    assert loaded.crowd()[1].position[0] > 10


def test_level_and_content_travel_inside(tmp_path, flat_level):
    (tmp_path / "fast.toml").write_text("[kinds.soldier.movement]\nwalk_speed = 11")
    lift = Platform((5, 5, 0), (7, 7, 0.2), path=[(0, 0, 3)], spin=0.5, name="lift")
    pond = Volume("water", (-9, -9, 0), (-5, -5, 3), name="pond")
    level = flat_level.with_(platforms=[lift], volumes=[pond], kill_height=-7, recovery_anchor=(1, 2, 0))
    sim = wb.Simulation(level, seed=9, tick_rate=30, content=[tmp_path / "fast.toml"], features=[])
    sim.spawn("soldier", at=(0, -20, 0)).steer(forward=1)
    (tmp_path / "fast.toml").unlink()
    sim.save(tmp_path / "a.warband")
    loaded = wb.Simulation.load(tmp_path / "a.warband")
    loaded.step(30)
    assert (loaded.level.digest, loaded.tick_rate, loaded.features) == (level.digest, 30, sim.features)
    assert loaded.crowd()[0].velocity == pytest.approx((11, 0, 0))


@event
class Tolled:
    tick: int


@resource
class Tally:
    weights: Span[f32] = EMPTY
    heard: Buffer[int] = EMPTY


@system
def listen(tolled: Tolled, tally: Mut[Tally]) -> None:
    tally.heard.append(tolled.tick + int(tally.weights[1]))


def test_users_resources_events_and_systems(flat_level, tmp_path):
    sim = wb.Simulation(flat_level, features=[])
    sim.world.set_resource(Tally(np.float32([0, 100])))
    sim.add_system(listen, "input")
    sim.world.send(Tolled(1))
    sim.step()
    sim.world.send(Tolled(2))
    sim.save(tmp_path / "a.warband")
    loaded = wb.Simulation.load(tmp_path / "a.warband", systems={"input": [listen]})
    loaded.step(2)
    assert list(loaded.world.resource(Tally).heard) == [101, 102]


def test_fields_are_matched_by_name(flat_level, tmp_path):
    def define(members, **fields):
        mood = StrEnum("Mood", members)
        annotations = {name: mood if kind is None else kind for name, (kind, _) in fields.items()}
        defaults = {name: default for name, (_, default) in fields.items()}
        return component(type("Pack", (), {"__annotations__": annotations, "__module__": __name__, **defaults}))

    old = define("calm angry", gone=(f32, 0), coins=(i16, 0), mood=(None, "calm"), keys=(Array[u8, 2], EMPTY))
    sim = wb.Simulation(flat_level, features=[])
    entity = sim.world.spawn(old(1.5, 300, "angry", [7, 8]))
    sim.save(path := tmp_path / "a.warband")

    new = define("angry sad calm", mood=(None, "sad"), luck=(f64, 0.5), coins=(int, 0), keys=(Array[u8, 3], EMPTY))
    assert wb.Simulation.load(path, renamed={"Pack.gone": None}).world.get(entity, new) == new(
        "angry", 0.5, 300, [7, 8, 0]
    )
    for narrower in (define("calm angry", coins=(u8, 0)), None):
        newest = narrower or define("calm", mood=(None, "calm"))
        with pytest.raises(SaveError, match=f"Pack.{next(iter(newest.__annotations__))} can no longer hold"):
            wb.Simulation.load(path)


def test_what_is_missing_here_is_named(flat_level, tmp_path, run_python):
    mine = wb.Feature("weather")
    sim = wb.Simulation(flat_level, features=[mine])
    sim.world.set_resource(Tally())
    sim.save(path := tmp_path / "a.warband")
    with pytest.raises(SaveError, match="needs the feature 'weather'"):
        wb.Simulation.load(path)
    assert "Tally, which is not defined" in run_python(f"""
        import warband as wb
        try:
            wb.Simulation.load({str(path)!r}, features=[wb.Feature("weather")])
        except wb.WarbandError as error:
            print(error)
    """)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"PK\x03\x04" + data, "not a Warband file"),
        (lambda data: data[:20], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\n", "bytes after its end"),
        (lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], "damaged or has been altered"),
        (lambda data: data[:12] + b"\x63" + data[13:], "format version 99"),
        (lambda data: data[:8] + b"RECD" + data[12:], "is a recording"),
        (lambda data: data[:24] + (2**40).to_bytes(8, "little") + data[32:], "too large"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(duel, tmp_path, spoil, cause):
    (tmp_path / "bad.warband").write_bytes(spoil(duel[1].read_bytes()))
    with pytest.raises(SaveError, match=rf"bad\.warband.*{cause}"):
        wb.Simulation.load(tmp_path / "bad.warband")


def test_no_changed_bit_goes_unnoticed(duel, tmp_path):
    data = duel[1].read_bytes()
    for place in [*range(72), *np.random.default_rng(0).integers(72, len(data), 100)]:
        (tmp_path / "bad").write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        with pytest.raises(SaveError):
            wb.Simulation.load(tmp_path / "bad")


def test_wrong_state_under_a_right_checksum_is_refused_or_runs_within_bounds(duel, tmp_path):
    """As a faulty tool might write it. A read out of bounds would crash this process."""
    random = np.random.default_rng(1)
    outcomes = set()
    for _ in range(40):
        chunk = container.read(duel[1], b"SAVE")
        data = bytearray(chunk._data)
        for change in random.choice(chunk.manifest["state"], 2):
            offset, length = change["items"]
            for place in random.integers(0, max(length, 1), 3 * (length > 0)):
                data[offset + place] = random.choice([1, 127, 255])
        container.write(tmp_path / "odd", container.Chunk(chunk.manifest, data), b"SAVE")
        try:
            wb.Simulation.load(tmp_path / "odd").step(20)
            outcomes.add("ran")
        except wb.WarbandError as error:
            outcomes.add(type(error).__name__)
    assert {"ran", "SaveError"} <= outcomes <= {"ran", "SaveError", "KernelError"}


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_file(duel, tmp_path):
    (path := tmp_path / "a.warband").write_bytes(old := duel[1].read_bytes())
    code = f"""if True:
        import os, warband as wb
        sim = wb.Simulation.load({str(path)!r})
        sim.step()
        os.fsync = lambda _: os._exit(9)  # the new bytes are written, and not yet in place
        sim.save({str(path)!r})
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert path.read_bytes() == old


def test_a_path_that_cannot_be_used_is_named(duel, tmp_path):
    with pytest.raises(SaveError, match="cannot be written"):
        duel[0].save(tmp_path / "no" / "folder.warband")
    with pytest.raises(SaveError, match="cannot be read"):
        wb.Simulation.load(tmp_path / "none.warband")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda sim, path: sim.save(None), "`path` is None"),
        (lambda sim, path: sim.record(3), "`path` is 3"),
        (lambda sim, path: wb.Simulation.load(None), "`path` is None"),
        (lambda sim, path: wb.Simulation.load(path, features=[listen]), "own Feature objects"),
        (lambda sim, path: wb.Simulation.load(path, systems=[listen]), "a list for each stage"),
        (lambda sim, path: wb.Simulation.load(path, systems={"input": listen}), "a list for each stage"),
        (lambda sim, path: wb.Simulation.load(path, systems={"inputs": [listen]}), "Did you mean 'input'"),
    ],
)
def test_a_wrong_argument_is_not_blamed_on_the_file(duel, misuse, message):
    with pytest.raises(UsageError, match=message):
        misuse(*duel)


@component
class Counted:
    runs: int = 0


@resource(scratch=True)
class Leaky:
    runs: int = 0


@system
def leak(counted: Mut[Counted], leaky: Mut[Leaky], time: Time) -> None:
    leaky.runs += 1
    if time.tick >= 3:
        counted.runs = leaky.runs


def test_the_rewind_check_names_tick_entity_and_field(flat_level):
    sim = wb.Simulation(flat_level, features=[])
    entity = sim.world.spawn(Counted())
    sim.add_system(leak, "effects")
    with pytest.raises(InvariantError, match=rf"Tick 3 .* entity {entity}, Counted\.runs: 10 one time and 12 the"):
        sim.check_rewind(10)
