import json
import subprocess
import sys

import pytest

import warband as wb
from warband.components.body import Body, Transform
from warband.ecs import Mut, system
from warband.errors import ReplayError, UsageError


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
