"""After any calls, faults and interrupts, a simulation validates, saves, loads and goes on alike, and its recording
replays. And its memory returns to where it was."""

import gc
import math
import random
import signal
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest

import warband as wb
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.ecs import EMPTY, Buffer, ChildOf, Mut, Schedule, Span, Time, component, event, resource, system
from warband.errors import KernelError, SaveError, UsageError


@component
class Mark:
    value: int = 0


@event
class Note:
    value: int


@resource
class NoteLog:
    weights: Span[int] = EMPTY
    fail_in: int = -1
    total: int = 0
    notes: Buffer[int] = EMPTY


@system(every=7)
def keep_notes(note: Note, log: Mut[NoteLog]) -> None:
    log.notes.append(note.value)
    log.total += note.value * log.weights[0]
    if len(log.notes) > 9:
        log.notes.clear()


def failing_in(stage):
    @system
    def fail(log: Mut[NoteLog]) -> None:
        if log.fail_in == stage:
            log.fail_in = -1
            raise ValueError("a mistake")

    return fail


@system
def age(mark: Mut[Mark], time: Time) -> None:
    mark.value += time.tick


SYSTEMS = {"input": [keep_notes, failing_in(0)], "movement": [failing_in(1)], "effects": [failing_in(2)]}
NOTE_LOG = wb.Feature("note_log", systems=SYSTEMS, resources=lambda _: [NoteLog(np.arange(1, 4))])
OTHER_SCHEDULE = Schedule(age)
LEVEL_BOXES = [((-20, -20, -1), (20, 20, 0)), ((2, -6, 0), (3, 6, 3))]


class RandomCaller:
    """Makes one call at random."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.sim = wb.Simulation(wb.Level.from_boxes(LEVEL_BOXES), features=[*wb.FEATURES, NOTE_LOG])
        self.spawn()
        self.snapshot = self.sim.snapshot()

    def place(self):
        return self.rng.uniform(-15, 0), self.rng.uniform(-15, 15), 0

    def spawn(self):
        brain = self.rng.choice([None, "fighter"])
        self.sim.spawn_many("soldier", [self.place() for _ in range(3)], team=[0, 1, 1], brain=brain)

    def choose(self):
        sim = self.sim
        rng = self.rng
        world = self.sim.world
        soldiers = sim.crowd()[sim.crowd().kind == "soldier"]
        if len(soldiers) < 2:
            return self.spawn
        hero = soldiers[rng.randrange(len(soldiers))]
        place = self.place()
        number = rng.randrange(1, 50)
        action = rng.choice(["jump", "dash", "strike", "mount", "counter"])
        return rng.choice(
            [
                *[lambda: sim.step(number)] * 6,
                self.spawn if len(soldiers) < 12 else hero.despawn,
                hero.despawn,
                hero.respawn,
                hero.stop,
                lambda: hero.steer(forward=1, yaw=number),
                lambda: soldiers.press(action),
                lambda: hero.go_to(place),
                lambda: hero.teleport(place),
                lambda: hero.launch((0, 1, 4)),
                lambda: hero.set_mode("nav_walking"),
                lambda: hero.set_brain("fighter"),
                lambda: soldiers.apply_effect("damage", amount=number),
                lambda: hero.set_attribute("health", number - 5),
                lambda: hero.give("scrap", number),
                lambda: hero.drop("scrap"),
                lambda: hero.grant_xp(100 * number),
                lambda: world.add(hero.id, Mark(number)),
                lambda: world.remove(soldiers.id, Mark),
                lambda: world.spawn(Mark(), ChildOf(hero.id)),
                lambda: world.send(Note(number)),
                lambda: setattr(world.get(hero.id, Body), "team", number % 2),
                lambda: setattr(world.get(hero.id, Intent), "forward", math.nan),
                lambda: next(world.query(Transform))[1]["yaw"].fill(number / 50),
                lambda: setattr(world.resource(NoteLog), "weights", np.array([number])),
                lambda: setattr(world.resource(NoteLog), "fail_in", number % 3),
                lambda: OTHER_SCHEDULE.run(world),
                lambda: setattr(self, "snapshot", sim.snapshot()),
                lambda: sim.restore(self.snapshot),
                lambda: sim.reload([{"kinds": {"soldier": {"movement": {"walk_speed": 3 + number / 10}}}}]),
            ]
        )

    def call(self):
        with suppress(KernelError, UsageError):
            self.choose()()

    def end_any_half_done_tick(self):
        self.sim.world.resource(NoteLog).fail_in = -1
        self.sim.step()


def with_ctrl_c(call, signal_at):
    """Sends SIGINT at the nth point where Python checks for signals. If it was sent, it must be raised."""
    seen = 0

    def count(frame, kind, argument):
        nonlocal seen
        if kind in ("call", "c_return"):
            seen += 1
            if seen == signal_at:
                signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    is_raised = False
    gc.disable()  # Python itself drops what is raised in a finalizer, so none may run outside the call
    try:
        sys.setprofile(count)
        try:
            call()
        except (KernelError, UsageError):
            pass
        finally:
            sys.setprofile(None)
    except KeyboardInterrupt:
        is_raised = True
    finally:
        gc.enable()
        handler = signal.signal(signal.SIGINT, before)
    assert (is_raised, handler) == (seen >= signal_at, signal.default_int_handler)


@pytest.mark.parametrize("seed", range(3))
def test_it_saves_loads_goes_on_alike_and_replays(seed, tmp_path):
    caller = RandomCaller(seed)
    path = tmp_path / "a.warband"
    sim = caller.sim
    with sim.record(tmp_path / "a.recording"):
        for turn in range(300):
            with_ctrl_c(caller.choose(), caller.rng.randrange(1, 200))
            if turn % 75 == 74:
                try:
                    sim.save(path)
                except SaveError as error:
                    assert "half done" in str(error)  # noqa: PT017
                    caller.end_any_half_done_tick()
                    sim.save(path)
                loaded = wb.Simulation.load(path, features=[NOTE_LOG])
                for each in (sim, loaded):
                    each.world.resource(NoteLog).fail_in = -1
                    each.step(40)
                    each.validate()
                assert loaded.checksum() == sim.checksum()
    assert wb.Simulation.replay(tmp_path / "a.recording", features=[NOTE_LOG]).checksum() == sim.checksum()


def test_a_call_that_is_interrupted_is_whole_or_absent():
    caller = RandomCaller(9)
    sim = caller.sim
    for _ in range(250):
        caller.end_any_half_done_tick()
        call = caller.choose()
        start = sim.snapshot()
        kept = caller.snapshot
        rng = caller.rng.getstate()
        absent = sim.checksum()
        tick = sim.tick
        with suppress(UsageError):
            call()
        whole = sim.checksum()
        sim.restore(start)
        caller.snapshot = kept
        caller.rng.setstate(rng)
        with_ctrl_c(call, random.Random(absent).randrange(1, 150))
        found = sim.checksum()
        ticks_run = sim.tick - tick
        if found not in (absent, whole):  # a step stops between two ticks
            sim.restore(start)
            sim.step(ticks_run)
            assert (ticks_run > 0, found) == (True, sim.checksum())


def test_memory_returns_to_where_it_was(tmp_path):
    caller = RandomCaller(3)
    start = caller.sim.snapshot()

    def play():
        caller.rng.seed(1)
        caller.snapshot = start
        for _ in range(150):
            caller.call()
        caller.snapshot = start
        caller.sim.restore(start)
        caller.sim.step(60)  # so that the recorder has written all that it holds
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with caller.sim.record(tmp_path / "a.recording"):
        play()
        tracemalloc.start()
        try:
            first, second, third = [play() for _ in range(3)]
        finally:
            tracemalloc.stop()
    assert min(second - first, third - second) < 50_000  # a leak shows in both, and a rehashed dict in one


def test_a_simulation_that_is_dropped_leaves_nothing_behind(flat_level):
    def objects_after(count):
        for _ in range(count):
            wb.Simulation(flat_level, features=[]).spawn("soldier", at=(0, 0, 0))
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(2)
    assert objects_after(4) - before < 50


def test_a_span_that_is_being_set_never_points_at_freed_memory():
    world = wb.Simulation(wb.Level.from_boxes(LEVEL_BOXES), features=[NOTE_LOG]).world
    for signal_at in range(1, 80):
        world.resource(NoteLog).weights = np.array([1])
        with_ctrl_c(lambda: setattr(world.resource(NoteLog), "weights", np.array([2])), signal_at)
        others = [np.array([-1]) for _ in range(20)]  # which would take its place
        assert world.resource(NoteLog).weights[0] in (1, 2), len(others)
