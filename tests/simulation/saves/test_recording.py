import _thread
import gc
import json
import operator
import signal
import subprocess
import sys

import pytest

import warband as wb
from warband.components.body import Body, Transform
from warband.ecs import Commands, Entity, Mut, Time, system
from warband.errors import KernelError, ReplayError, SaveError, UsageError
from warband.simulation.saves.container import Chunk
from warband.simulation.saves.journal import JournalWriter


@pytest.fixture
def sim(flat_level):
    return wb.Simulation(flat_level, features=["mobility", "melee"])


def warband(*arguments):
    return subprocess.run([sys.executable, "-m", "warband", *map(str, arguments)], capture_output=True, text=True)


def test_every_way_of_changing_a_simulation_is_replayed(sim, tmp_path):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    with sim.record(tmp_path / "a.rec"):
        foes = sim.spawn_many("dummy", at=[(3, 0, 0), (0, 9, 0), (9, 9, 0)], team=1)
        hero.press("strike")
        sim.step(70)
        assert len(sim.events("hit")) == 1  # of the whole step, though a checksum was taken within it
        earlier = sim.snapshot()
        for turn in range(20):
            hero.steer(forward=1, yaw=turn / 5)
            sim.step()
        sim.restore(earlier)
        foes[1].despawn()
        foes[2].apply_effect("damage", amount=500)
        sim.world.get(hero.id, Body).team = 4
        sim.step(3)
        sim.reload([{"kinds": {"soldier": {"movement": {"walk_speed": 2}}}}])
        for _, transforms in sim.world.query(Transform):
            transforms["position"][:, 2] += 1
        hero.steer(right=1)
        sim.step(130)
        hero.press("dash")
    replayed = wb.Simulation.replay(tmp_path / "a.rec")
    assert (replayed.tick, replayed.checksum()) == (203, sim.checksum())
    assert replayed.character(hero.id).velocity == pytest.approx((0, -2, 0), abs=1e-4)


@system
def spin(transform: Mut[Transform]) -> None:
    transform.position = transform.position.with_z(1)


def test_a_replay_that_goes_another_way_names_the_ticks(sim, tmp_path):
    sim.add_system(spin, "effects")
    with sim.record(tmp_path / "a.rec"):
        sim.step(130)
        sim.spawn("soldier", at=(0, 0, 0))
        sim.step(100)
    assert wb.Simulation.replay(tmp_path / "a.rec", systems={"effects": [spin]}).checksum() == sim.checksum()
    with pytest.raises(ReplayError, match="between ticks 120 and 180"):
        wb.Simulation.replay(tmp_path / "a.rec")
    done = warband("replay", tmp_path / "a.rec")
    assert (done.returncode, "between ticks 120 and 180" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_a_recording_under_other_rules_runs_unverified(flat_level, tmp_path, monkeypatch):
    sim = wb.Simulation(flat_level, features=[])
    sim.add_system(spin, "effects")
    sim.spawn("soldier", at=(0, 0, 0))
    with sim.record(tmp_path / "a.rec"):
        sim.step(70)
        late = sim.spawn("soldier", at=(5, 0, 0))
        sim.step(10)
    monkeypatch.setattr(wb, "__version__", "99.0")
    with pytest.raises(ReplayError, match=r"with that release, or .*verify=False.*--no-verify"):
        wb.Simulation.replay(tmp_path / "a.rec")
    replayed = wb.Simulation.replay(tmp_path / "a.rec", verify=False)
    assert (replayed.tick, replayed.character(late.id).position[0]) == (80, 5)
    done = warband("replay", tmp_path / "a.rec", "--no-verify", "--json")
    assert json.loads(done.stdout) == {"verified": False, "tick": 80, "checksum": replayed.checksum()}


def test_an_unverified_replay_stops_at_inputs_that_do_not_fit(flat_level, tmp_path):
    @system
    def cull(me: Entity, transform: Transform, commands: Commands) -> None:
        commands.despawn(me)

    sim = wb.Simulation(flat_level, features=[])
    entity = sim.world.spawn(Transform())
    with sim.record(tmp_path / "a.rec"):
        sim.step(70)
        sim.world.add(entity, Transform(position=(1, 2, 3)))
        sim.step()
    with pytest.raises(ReplayError, match="inputs of tick 70 do not fit"):
        wb.Simulation.replay(tmp_path / "a.rec", systems={"effects": [cull]}, verify=False)


@pytest.mark.parametrize("is_in_cycle", [False, True])
def test_an_abandoned_recording_closes_its_file_and_drops_no_ctrl_c(tmp_path, is_in_cycle):
    gc.collect()  # so that no other test's finalizers run below
    writers = [JournalWriter(tmp_path / "a.rec", Chunk({}))]
    writers[0].cycle = writers[0] if is_in_cycle else None
    file = writers[0]._file
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    callbacks = gc.callbacks.copy()
    gc.callbacks.clear()  # Hypothesis leaves one, which would drop the signal
    try:
        with pytest.raises(KeyboardInterrupt):
            # No bytecode runs between these calls, so the signal is still pending when the writer is collected.
            list(map(operator.call, [_thread.interrupt_main, writers.clear, gc.collect]))
    finally:
        gc.callbacks.extend(callbacks)
        signal.signal(signal.SIGINT, before)
    assert file.closed


def test_one_recorder_at_a_time_and_no_new_code_meanwhile(sim, tmp_path):
    with sim.record(tmp_path / "a.rec"):
        with pytest.raises(UsageError, match="recorded already"):
            sim.record(tmp_path / "b.rec")
        with pytest.raises(UsageError, match="Add systems before"):
            sim.add_system(spin, "effects")


def test_run_records_and_replay_verifies(tmp_path):
    options = "--agents", 40, "--ticks", 130, "--json"
    ran = json.loads(warband("run", "battle", *options, "--check-rewind", "--record", tmp_path / "a.rec").stdout)
    replayed = json.loads(warband("replay", tmp_path / "a.rec", "--json", "--threads", 2).stdout)
    assert replayed == {"verified": True, "tick": 130, "checksum": ran["checksum"]}
    (tmp_path / "a.rec").write_bytes((tmp_path / "a.rec").read_bytes()[:-9])
    done = warband("replay", tmp_path / "a.rec")
    assert (done.returncode, done.stdout, "cut short" in done.stderr) == (2, "", True)


def test_a_kill_loses_at_most_the_last_second_wherever_it_cuts_the_file(sim, tmp_path):
    hero = sim.spawn("soldier", at=(0, 0, 0))
    checksums = {0: sim.checksum()}
    with sim.record(tmp_path / "a.rec"):
        start = (tmp_path / "a.rec").stat().st_size
        for tick in range(1, 400):
            hero.steer(forward=1, yaw=tick / 30)
            sim.step()
            checksums[tick] = sim.checksum()
        unclosed = (tmp_path / "a.rec").read_bytes()
    ticks = []
    for length in [*range(start, len(unclosed), (len(unclosed) - start) // 7), len(unclosed)]:
        (tmp_path / "killed.rec").write_bytes(unclosed[:length])
        replayed = wb.Simulation.replay(tmp_path / "killed.rec")
        assert replayed.checksum() == checksums[replayed.tick]
        ticks.append(replayed.tick)
    assert (ticks[0], ticks == sorted(ticks), ticks[-1] > 399 - 60) == (0, True, True)

    closed = (tmp_path / "a.rec").read_bytes()
    middle = (start + len(unclosed)) // 2
    damaged = unclosed[:middle] + bytes([unclosed[middle] ^ 1]) + unclosed[middle + 1 :]
    for data, cause in ((closed[: len(unclosed)], "cut short"), (closed[: start - 16], "cut short"), (damaged, "")):
        (tmp_path / "bad.rec").write_bytes(data)
        with pytest.raises(SaveError, match=f"bad.rec cannot be opened.*{cause}"):
            wb.Simulation.replay(tmp_path / "bad.rec")


@system
def stumble(time: Time) -> None:
    if time.tick == 70:
        raise ValueError("a mistake")


def test_a_replay_meets_the_fault_that_ended_the_program(sim, tmp_path):
    sim.add_system(stumble, "movement")
    with pytest.raises(KernelError), sim.record(tmp_path / "a.rec"):
        sim.step(100)
    with pytest.raises(KernelError, match=r"on tick 70\. ValueError: a mistake"):
        wb.Simulation.replay(tmp_path / "a.rec", systems={"movement": [stumble]})
    with pytest.raises(ReplayError, match="between ticks 60 and 7"):
        wb.Simulation.replay(tmp_path / "a.rec")


def test_a_full_disk_ends_the_recording_and_keeps_what_was_written(tmp_path, run_python):
    pytest.importorskip("resource")
    printed = run_python(f"""
        import os, resource, signal, warband as wb
        sim = wb.Simulation(wb.Level.from_boxes([((-50, -50, -1), (50, 50, 0))]), features=[])
        hero, path = sim.spawn("soldier", at=(0, 0, 0)), {str(tmp_path / "a.rec")!r}
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        try:
            with sim.record(path):
                resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(path) + 5000, -1))
                for tick in range(9999):
                    hero.steer(yaw=tick)
                    sim.step()
        except wb.WarbandError as error:
            print("The recording has ended" in str(error), 0 < sim.tick - wb.Simulation.replay(path).tick <= 60)
        sim.step()
    """)
    assert printed.split() == ["True", "True"]


def test_a_recording_does_not_replace_a_save(sim, tmp_path):
    sim.save(tmp_path / "a")
    with pytest.raises(SaveError, match="is a save"):
        sim.record(tmp_path / "a")
    assert wb.Simulation.load(tmp_path / "a").checksum() == sim.checksum()
