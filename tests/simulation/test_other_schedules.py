"""What a simulation's world takes from outside: another schedule's runs, and snapshots."""

import pytest

import warband as wb
from warband.components.life import Hit
from warband.ecs import Mut, Schedule, Time, World, Writer, event, resource, system
from warband.errors import UsageError


@resource(scratch=True)
class Heard:
    hits: int = 0
    tick: int = 0


@event
class Rang:
    pass


@system
def count_hits(hit: Hit, heard: Mut[Heard]) -> None:
    heard.hits += 1


@system
def note_the_tick(time: Time, heard: Mut[Heard]) -> None:
    heard.tick = time.tick


@system
def ring(bell: Writer[Rang]) -> None:
    bell.send(Rang())


def test_a_second_schedule_disturbs_nothing(tmp_path):
    plain, sim = (wb.Scenario.load("battle", agents=300).start() for _ in range(2))
    mine = Schedule(count_hits, note_the_tick)
    mine.prepare(sim.world)
    with sim.record(tmp_path / "a.recording"):
        for _ in range(20):
            plain.step(20)
            sim.step(20)
            assert sim.checksum() == plain.checksum()
            mine.run(sim.world, dt=0.5, ticks=3)
            assert (sim.tick, sim.checksum()) == (plain.tick, plain.checksum())
            assert list(sim.events("hit").victim) == list(plain.events("hit").victim)
    heard = sim.world.resource(Heard)
    assert (heard.hits, heard.tick) == (plain.event_counts()["hit"], 402)
    assert heard.hits > 0
    assert wb.Simulation.replay(tmp_path / "a.recording").checksum() == plain.checksum()


def test_its_own_events_are_those_of_its_latest_run(flat_level):
    sim = wb.Simulation(flat_level, features=[])
    mine = Schedule(ring)
    for ticks in (3, 2):
        mine.run(sim.world, ticks=ticks)
        assert len(sim.world.events(Rang)) == ticks


def test_a_snapshot_is_taken_only_by_a_simulation_with_the_same_setup(flat_level):
    def level(*more):
        return wb.Level.from_boxes([((-50, -50, -1), (50, 50, 0)), *more])

    sim = wb.Simulation(flat_level, features=[])
    sim.spawn("soldier", at=(0, 0, 0))
    walled = wb.Simulation(level(((1, -9, 0), (2, 9, 3))), features=[])
    for other in (
        walled,
        wb.Simulation(flat_level, features=["melee"]),
        wb.Simulation(flat_level, features=[], tick_rate=30),
    ):
        before = other.checksum()
        for restore, snapshot in ((other.restore, sim.snapshot()), (other.world.restore, sim.world.snapshot())):
            with pytest.raises(UsageError, match="level, features, seed and tick rate"):
                restore(snapshot)
        assert other.checksum() == before
    with pytest.raises(UsageError, match="level, features, seed and tick rate"):
        sim.world.restore(World().snapshot())
    twin = wb.Simulation(level(), features=[])
    twin.restore(sim.snapshot())
    assert twin.checksum() == sim.checksum()


def test_a_worlds_snapshot_takes_its_content_along(flat_level):
    sim = wb.Simulation(flat_level, features=[])
    content = sim.content
    snapshot = sim.world.snapshot()
    sim.reload([{"kinds": {"soldier": {"movement": {"walk_speed": 2}}}}])
    sim.world.restore(snapshot)
    assert sim.content is content
