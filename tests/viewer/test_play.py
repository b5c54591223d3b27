"""`wb.play`, driven from its own `draw`; keyboards of other layouts; and gamepads that come and go."""

import ctypes
import os
from pathlib import Path

import numpy as np
import pytest

import warband as wb
from warband.errors import UsageError

os.environ["SDL_VIDEODRIVER"] = "dummy"
import pygame

from warband.drawing.palette import TEAMS
from warband.viewer import draw_context, level_renderer

FRENCH = dict(zip("QWASDZM", "azqsdw,", strict=True)) | {"SEMICOLON": "m", "PERIOD": ":", "P": "p"}
RUSSIAN = dict(zip("QWASDZMP", "йцфывяьз", strict=True)) | {"SEMICOLON": "ж", "PERIOD": "ю"}


@pytest.fixture(autouse=True)
def _a_tick_each_frame(monkeypatch):
    class Clock:
        def tick(self, rate):
            return 1000 / 60

    monkeypatch.setattr(pygame.time, "Clock", Clock)


@pytest.fixture
def sim(flat_level):
    return wb.Simulation(flat_level, features=["mobility", "melee"])


@pytest.fixture
def hero(sim):
    return sim.spawn("soldier", at=(0, 0))


def play(sim, hero, script, **options):
    """Runs a generator in the window: each `yield n` waits n frames, and gives the surface and the view."""
    waiting = next(script)
    is_done = False

    def draw(surface, view):
        nonlocal waiting, is_done
        waiting -= 1
        try:
            waiting = waiting or script.send((surface, view))
        except StopIteration:
            is_done = True
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    wb.play(sim, hero, draw=draw, **options)
    assert is_done


def key(kind, position, label=None):
    code = ord(label) if label else getattr(pygame, f"K_{position.lower() if len(position) == 1 else position}")
    pygame.event.post(pygame.event.Event(kind, scancode=getattr(pygame, f"KSCAN_{position}"), key=code))


def tap(position, label=None):
    key(pygame.KEYDOWN, position, label)
    key(pygame.KEYUP, position, label)


def use_layout(monkeypatch, labels):
    """The dummy driver has only a US keyboard."""
    scancodes = {ord(label): getattr(pygame, f"KSCAN_{position}") for position, label in labels.items()}
    monkeypatch.setattr(pygame.key, "ScancodeWrapper", lambda _: [scancodes.get(code, 0) for code in range(0x500)])


@pytest.fixture
def panel_rows(monkeypatch):
    """What each row of the panels says that its keys do."""
    rows = {}
    panel = draw_context.DrawContext.panel

    def noting(self, lines, *arguments, **anchor):
        rows.update(line.split("\t")[::-1] for line in lines if "\t" in line)
        return panel(self, lines, *arguments, **anchor)

    monkeypatch.setattr(draw_context.DrawContext, "panel", noting)
    return rows


def test_the_drawing_is_on_top_and_lines_up_with_the_bodies(sim, hero, tmp_path):
    other = sim.spawn("dummy", at=(3, 9), team=1)

    def draw(surface, view):
        if sim.tick == 1:
            hero.press("dash")  # which widens the view
        pixel = view.to_screen(view.poses(other).positions[0])
        assert surface.get_at(pixel - (0.2 * view.scale, 0))[:3] == TEAMS[1]
        assert view.to_world(pixel) == pytest.approx((3, 9))
        assert np.diff(view.to_screen([(0, 0), (1, 2)]), axis=0)[0] == pytest.approx((view.scale, -2 * view.scale))
        surface.fill("magenta", (0, 0, 40, 40))
        scales.add(view.scale)

    scales = set()
    wb.play(sim, hero, draw=draw, frames=15, screenshot=tmp_path / "last.png")
    assert (sim.tick, len(scales) > 5) == (15, True)
    assert pygame.image.load(tmp_path / "last.png").get_at((20, 20)) == pygame.Color("magenta")


def test_a_screenshot_has_the_level_in_full_detail_on_a_slow_machine(tmp_path, monkeypatch):
    sim = wb.Simulation(wb.Level.from_grid(np.eye(9, 40), cell=3), features=[])
    for budget in (0, 60):
        monkeypatch.setattr(level_renderer, "TILE_BUDGET_SECONDS", budget)
        snapshot = sim.snapshot()
        wb.play(sim, frames=2, screenshot=tmp_path / f"{budget}.png")
        sim.restore(snapshot)
    assert (tmp_path / "0.png").read_bytes() == (tmp_path / "60.png").read_bytes()


def test_each_event_is_given_once_even_when_paused(sim, hero):
    def script():
        yield 1
        tap("SPACE")
        jumps = 0
        for frame in range(5):
            _, view = yield 1
            jumps += len(view.events("jump"))
            if frame == 0:
                tap("P")
        assert (jumps, sim.tick) == (1, 2)

    play(sim, hero, script())


@pytest.mark.parametrize("kind", ["soldier", "crate", None])
def test_every_key_works_with_no_features_and_any_hero(flat_level, kind, panel_rows):
    sim = wb.Simulation(flat_level, features=[], content=[{"kinds": {"crate": {"radius": 0.5, "height": 1}}}])
    hero = kind and sim.spawn(kind, at=(0, 0))

    def script():
        yield 1
        for position in ["F1", "F2", "F3", "F4", "F5", "F6", *["EQUALS"] * 3, "F", "K", "J", "M", "E", "LSHIFT", "F1"]:
            tap(position)
            yield 1
        for each in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            pygame.event.post(pygame.event.Event(each, pos=(640, 400), button=2))
        yield 2
        if hero:
            hero.despawn()
        yield 2

    play(sim, hero, script())
    assert ("pause" in panel_rows, "jump" in panel_rows) == (True, kind is not None)
    assert not {"dash", "strike", "mount", "skill tree"} & set(panel_rows)


def test_an_error_in_the_drawing_closes_the_window_and_leaves_the_programs_fonts(sim, hero):
    pygame.font.init()
    font = pygame.font.Font(None, 20)

    def script():
        yield 1
        key(pygame.KEYDOWN, "W")
        yield 10
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        play(sim, hero, script())
    assert pygame.display.get_surface() is None
    assert font.render("still here", True, "white").get_width() > 0
    sim.step(30)
    assert hero.velocity == pytest.approx((0, 0, 0))


def test_misuse_is_refused(sim, hero, flat_level):
    stranger = wb.Simulation(flat_level, features=[]).spawn("soldier", at=(0, 0))
    for arguments, options, message in [
        (("battle",), {}, "Give a Simulation"),
        ((sim, stranger), {}, "of this simulation"),
        ((sim, sim.crowd()), {}, "Give one Character"),
        ((sim,), {"draw": 3}, "Give a function"),
        ((sim,), {"keys": {"dash": "x"}}, "`keys` is .* TOML file"),
        ((sim,), {"frames": -1}, "0 or more"),
        ((sim,), {"screenshot": "a.bmp"}, "ends in .png"),
        ((sim,), {"draw": lambda _, view: view.to_screen(3)}, r"Give one \(x, y\)"),
    ]:
        with pytest.raises(UsageError, match=message):
            wb.play(*arguments, **options)


def test_a_missing_pygame_gives_one_line(run_python):
    printed = run_python("""
        import sys
        sys.modules["pygame"] = None
        import warband as wb
        try:
            wb.play(wb.Simulation(wb.Level.from_grid([[False] * 4] * 4), features=[]))
        except wb.WarbandError as error:
            print(error)
    """)
    assert printed == 'The window needs pygame. In your clone of Warband, run: pip install ".[play]"\n'


@pytest.mark.parametrize("labels", [FRENCH, RUSSIAN], ids=["French", "Russian"])
def test_keys_go_by_position_and_the_help_has_their_labels(sim, hero, monkeypatch, panel_rows, labels):
    def script():
        yield 1
        use_layout(monkeypatch, labels)
        pygame.event.post(pygame.event.Event(pygame.KEYMAPCHANGED))
        for position, way in {"W": (0, 1), "A": (-1, 0), "S": (0, -1), "D": (1, 0), "Z": (0, 0)}.items():
            start = hero.position
            key(pygame.KEYDOWN, position, labels[position])
            yield 8
            key(pygame.KEYUP, position, labels[position])
            yield 12
            assert tuple(np.sign((hero.position - start)[:2].round(2))) == way
        tick = sim.tick
        tap("P", labels["P"])
        tap("F1")
        yield 3
        assert sim.tick == tick

    play(sim, hero, script())
    shown = [panel_rows[each].split(",")[0] for each in ("north", "west", "counter", "pause")]
    assert shown == [labels[each] for each in "WAQP"]


@pytest.mark.parametrize(("labels", "written", "position"), [(FRENCH, "M", "SEMICOLON"), (RUSSIAN, "p", "P")])
def test_a_file_names_a_key_by_its_label(sim, hero, monkeypatch, tmp_path, panel_rows, labels, written, position):
    use_layout(monkeypatch, labels)
    (tmp_path / "keys.toml").write_text(f'dash = "{written}"')

    def script():
        yield 1
        tap(position, labels[position])
        tap("F1")
        yield 2

    play(sim, hero, script(), keys=tmp_path / "keys.toml")
    assert (hero.attribute("dash_charges"), panel_rows["dash"]) == (1, labels[position])
    assert ("pause" in panel_rows) == (position != "P")


class VirtualPads:
    """SDL's own virtual devices, which pygame does not wrap."""

    def __init__(self):
        maps = Path("/proc/self/maps")
        paths = (
            [line.split()[-1] for line in maps.read_text().splitlines() if "libSDL2-" in line] if maps.exists() else []
        )
        if not paths:
            pytest.skip("SDL's library was not found")
        self._sdl = ctypes.CDLL(paths[0])
        self._sdl.SDL_JoystickFromInstanceID.restype = ctypes.c_void_p

    def plug(self):
        return self._sdl.SDL_JoystickGetDeviceInstanceID(self._sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0))

    def unplug(self, pad):
        pads = [self._sdl.SDL_JoystickGetDeviceInstanceID(index) for index in range(self._sdl.SDL_NumJoysticks())]
        self._sdl.SDL_JoystickDetachVirtual(pads.index(pad))

    def push(self, pad, x):
        joystick = self._sdl.SDL_JoystickFromInstanceID(pad)
        assert joystick, "The pad is not open."
        self._sdl.SDL_JoystickSetVirtualAxis(ctypes.c_void_p(joystick), 0, ctypes.c_int16(x * 32767))


def test_plugging_one_gamepad_in_again_leaves_another_working(sim, hero, monkeypatch):
    monkeypatch.setenv("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
    pads = VirtualPads()

    def script():
        yield 1
        first, second = pads.plug(), pads.plug()
        yield 2
        pads.push(second, 1)
        yield 10
        pads.unplug(first)
        yield 2
        first = pads.plug()
        yield 20
        assert hero.velocity[0] > 3
        pads.push(second, -1)
        yield 30
        assert hero.velocity[0] < -3
        pads.unplug(second)
        yield 30
        assert hero.velocity[0] == 0
        pads.push(first, 1)
        yield 30
        assert hero.velocity[0] > 3
        pads.unplug(first)

    play(sim, hero, script())
