"""The window is driven by the events that SDL gives for keys, mouse and gamepad, and judged by its pixels."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import warband as wb
from warband.adapters import Stepper
from warband.errors import ContentError
from warband.net import FaultyLink, Server

os.environ["SDL_VIDEODRIVER"] = "dummy"
import pygame

from warband.viewer.overlays import inspector_lines
from warband.viewer.palette import CYAN, GREEN, RED, TEAMS
from warband.viewer.scene import ViewerScene
from warband.viewer.training_ground import build_training_scene
from warband.viewer.window import Window


class WindowDriver:
    def __init__(self, window):
        self.window, self.sim, self.hero = window, window.scene.sim, window.scene.hero

    def send(self, kind, frames=1, **fields):
        pygame.event.post(pygame.event.Event(kind, **fields))
        self.wait(frames)

    def wait(self, frames):
        for _ in range(frames):
            self.window.run_frame(1 / 60)

    def tap(self, key, held=0, then=1):
        self.send(pygame.KEYDOWN, held, key=key)
        self.send(pygame.KEYUP, then, key=key)

    def click(self, pixel, button=1):
        self.send(pygame.MOUSEBUTTONDOWN, 0, pos=pixel, button=button)
        self.send(pygame.MOUSEBUTTONUP, pos=pixel, button=button)

    def pixels(self):
        return pygame.surfarray.array3d(self.window.canvas)

    def count(self, colour, area=np.s_[:]):
        return int((self.pixels()[area] == colour).all(axis=-1).sum())

    def near(self, position, reach=10):
        x, y = map(round, self.window.camera.pixel_of(position))
        return np.s_[x - reach : x + reach, y - reach : y + reach]


@pytest.fixture(scope="module")
def ground():
    scene = build_training_scene()
    return scene, scene.sim.snapshot()


@pytest.fixture
def open_window():
    windows = []

    def open_(scene, keys=None):
        windows.append(Window(scene, keys))
        return WindowDriver(windows[-1])

    yield open_
    for window in windows:
        window.close()


@pytest.fixture
def hands(ground, open_window):
    ground[0].sim.restore(ground[1])
    return open_window(ground[0])


HUD_ROW = np.s_[430:700, 765:780]


def test_keys_move_along_the_window_and_the_camera_follows(hands):
    hands.tap(pygame.K_w, held=30, then=20)
    assert hands.hero.position[0] == pytest.approx(0, abs=1e-3)
    assert hands.hero.position[1] > 2
    assert hands.count(TEAMS[0], np.s_[630:650, 390:410]) > 50


@pytest.mark.parametrize("by", ["left shift", "left bumper"])
def test_a_dash_is_shown_and_takes_a_segment(hands, by):
    hands.wait(1)
    full = hands.count(CYAN, HUD_ROW)
    hands.send(pygame.MOUSEMOTION, pos=(640, 0), rel=(0, 0), buttons=(0, 0, 0))
    if by == "left shift":
        hands.tap(pygame.K_LSHIFT, then=6)
    else:
        hands.send(pygame.CONTROLLERBUTTONDOWN, 6, button=pygame.CONTROLLER_BUTTON_LEFTSHOULDER)
    assert hands.count(CYAN, np.s_[:, :700]) > 100  # its cue
    hands.wait(6)
    assert hands.hero.position[:2] == pytest.approx((0, 7), abs=0.01)
    assert hands.window.hud.dash_segments() == ["ready", "recharging"]
    assert hands.count(CYAN, HUD_ROW) == pytest.approx(full / 2, rel=0.05)


def test_the_chevron_goes_out_until_landing(hands):
    chevron = np.s_[705:740, 762:784]
    hands.tap(pygame.K_SPACE, then=10)
    lit = hands.pixels()[chevron].sum()
    hands.tap(pygame.K_SPACE, then=3)
    assert hands.pixels()[chevron].sum() < lit
    hands.wait(110)
    assert hands.pixels()[chevron].sum() == lit


def test_clicks_strike_and_flow_follows(hands):
    hands.tap(pygame.K_d, held=35, then=15)
    for _ in range(3):
        hands.click((900, 400))
        hands.wait(40)
    assert hands.window.hud.values["flow"] == hands.hero.attribute("flow") == 1


def test_the_counter_prompt_shows_during_an_enemys_wind_up(hands):
    prompt = np.s_[560:720, 305:335]
    hands.wait(1)
    before = hands.pixels()[prompt].mean()
    hands.sim.spawn("soldier", at=(-3, 0, 0), team=1).press("strike")
    hands.wait(4)
    assert hands.pixels()[prompt].mean() < before * 0.7
    hands.tap(pygame.K_q, then=40)
    assert (hands.hero.attribute("health"), hands.pixels()[prompt].mean()) == (100, pytest.approx(before, abs=2))


def test_the_stick_rides_a_horse_and_overlays_draw(hands):
    hands.send(pygame.CONTROLLERBUTTONDOWN, 30, button=pygame.CONTROLLER_BUTTON_Y)
    hands.send(pygame.CONTROLLERAXISMOTION, 20, axis=pygame.CONTROLLER_AXIS_LEFTX, value=32767)
    assert hands.hero.mount.velocity[0] > 1
    hands.sim.spawn("soldier", at=(5, 6, 0)).go_to((-20, 9, 0))
    hands.sim.spawn("soldier", at=(5, -4, 0)).press("strike")
    hands.wait(17)
    hands.tap(pygame.K_p)
    while not hands.window.renderer.level_renderer.has_all_tiles:
        hands.wait(1)
    for key in (pygame.K_F1, pygame.K_F2, pygame.K_F3, pygame.K_F4, pygame.K_F5, pygame.K_F6):
        before = hands.pixels()
        hands.tap(key)
        assert (hands.pixels() != before).any(), pygame.key.name(key)
        hands.tap(key)
        assert (hands.pixels() == before).all()


def test_learning_night_vision_shows_who_is_in_the_dark(hands):
    hands.hero.teleport((4, 10, 0))
    hands.send(pygame.MOUSEMOTION, 3, pos=(640, 0), rel=(0, 0), buttons=(0, 0, 0))
    lurker = hands.near((4, 18, 0))
    assert hands.count(TEAMS[1], lurker) == 0
    hands.tap(pygame.K_k)
    hands.click(hands.window.skills.card("NightVision").center)
    hands.tap(pygame.K_ESCAPE)
    assert "NightVision" in hands.hero.skills
    hands.tap(pygame.key.key_code(hands.window.controls.bindings["night_vision"][0]), then=3)
    assert hands.count(TEAMS[1], lurker) > 50


def test_a_skill_is_learnt_from_the_tree_on_a_server(open_window, flat_level):
    sim = wb.Simulation(flat_level)
    server = Server(sim)
    client = FaultyLink(server).connect()
    real = sim.character(client.character.id)
    real.grant_xp(500)
    hands = open_window(ViewerScene("test", client.sim, client, client.character))

    def play(ticks):
        for _ in range(ticks):
            server.step()
            hands.wait(1)

    play(12)
    hands.tap(pygame.K_k)
    assert hands.count(GREEN) == 0
    hands.click(hands.window.skills.card("NightVision").center)
    play(12)
    assert real.skills == ["NightVision"]
    assert hands.count(GREEN) > 0


def test_the_list_of_keys_takes_the_place_of_an_explanation(hands):
    hands.wait(2)
    hands.tap(pygame.K_p)
    hands.tap(pygame.K_F1)
    while not hands.window.renderer.level_renderer.has_all_tiles:
        hands.wait(1)
    corner, before = np.s_[700:, :300], hands.pixels()
    hands.click(hands.window.camera.pixel_of(hands.hero.position), button=2)
    assert hands.window.selected == hands.hero.id
    assert (hands.pixels()[corner] == before[corner]).all()
    hands.tap(pygame.K_F1)
    assert (hands.pixels()[corner] != before[corner]).mean() > 0.5


def test_watching_pans_zooms_pauses_steps_picks_and_follows(open_window, flat_level):
    sim = wb.Simulation(flat_level, features=["mobility", "melee"])
    runner, other = sim.spawn_many("soldier", at=[(10, 20, 0), (-30, 0, 0)], team=[0, 1])
    hands = open_window(ViewerScene("test", sim, Stepper(sim)))
    camera = hands.window.camera
    hands.tap(pygame.K_p, then=3)
    hands.tap(pygame.K_PERIOD, then=3)
    assert sim.tick == 1
    assert min(hands.count(TEAMS[team], hands.near(at.position)) for team, at in enumerate((runner, other))) > 8
    hands.send(pygame.MOUSEMOTION, pos=(0, 0), rel=(-50, 0), buttons=(1, 0, 0))
    assert (camera.x, camera.y) == pytest.approx((50 / camera.scale, 0))
    hands.click(camera.pixel_of(runner.position))
    assert any("dash_charges" in line for line in inspector_lines(hands.window.scene, hands.window.selected))
    runner.steer(forward=1)
    for key in (pygame.K_f, pygame.K_p, *[pygame.K_EQUALS] * 4):
        hands.tap(key, then=5)
    assert (camera.x, camera.y) == pytest.approx(runner.position[:2], abs=0.11)
    runner.despawn()
    hands.tap(pygame.K_ESCAPE)
    assert (hands.window.selected, hands.window.is_open) == (None, False)


def test_page_down_shows_the_floor_beneath(open_window):
    level = wb.Level.from_boxes([((-9, -9, -1), (9, 9, 0)), ((-9, -9, 4), (9, 9, 4.2))])
    sim = wb.Simulation(level, features=["mobility", "melee"])
    sim.spawn_many("dummy", at=[(0, 0, 0), (0, 0, 4.2)], team=[0, 1])
    hands = open_window(ViewerScene("test", sim, Stepper(sim)))
    hands.wait(1)
    assert (hands.count(TEAMS[0]) > 0, hands.count(TEAMS[1]) > 0) == (False, True)
    hands.tap(pygame.K_PAGEDOWN)
    assert (hands.count(TEAMS[0]) > 0, hands.count(TEAMS[1]) > 0) == (True, False)


def test_keys_can_be_rebound(ground, open_window, tmp_path):
    ground[0].sim.restore(ground[1])
    (tmp_path / "keys.toml").write_bytes(b'\xef\xbb\xbfDash = ["P", "Pad  B"]\r\n')
    hands = open_window(ground[0], tmp_path / "keys.toml")
    hands.tap(pygame.K_LSHIFT)
    assert hands.hero.attribute("dash_charges") == 2
    for _ in range(2):
        hands.tap(pygame.K_p, then=14)
    assert (hands.window.hud.dash_segments(), hands.window.is_paused) == (["recharging", "empty"], False)
    assert hands.count(RED, HUD_ROW) > 100
    for text, message in (('dahs = "x"', "Did you mean 'dash'"), ('dash = "left shfit"', "Did you mean 'left shift'")):
        (tmp_path / "keys.toml").write_text(text)
        with pytest.raises(ContentError, match=message):
            Window(ground[0], tmp_path / "keys.toml")


def test_a_key_of_another_alphabet_is_told_from_its_neighbours(ground, open_window, tmp_path):
    ground[0].sim.restore(ground[1])
    (tmp_path / "keys.toml").write_text('dash = "Ö"', encoding="utf-8")
    hands = open_window(ground[0], tmp_path / "keys.toml")
    hands.tap(ord("ä"))
    assert hands.hero.attribute("dash_charges") == 2
    hands.tap(ord("ö"))
    assert hands.hero.attribute("dash_charges") == 1


def warband(*arguments):
    return [sys.executable, "-m", "warband", *map(str, arguments)]


def shows_both_teams(path):
    pixels = np.asarray(Image.open(path).convert("RGB"))
    return all((pixels == colour).all(axis=-1).any() for colour in TEAMS[:2])


def test_the_command_watches_a_scenario(tmp_path):
    subprocess.run(
        warband("play", "battle", "--agents", 300, "--frames", 9, "--screenshot", tmp_path / "a.png"), check=True
    )
    assert shows_both_teams(tmp_path / "a.png")


def test_the_command_joins_a_server(tmp_path):
    with subprocess.Popen(
        warband("serve", "battle", "--agents", 60, "--port", 0), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().strip()
            subprocess.run(warband("play", url, "--frames", 150, "--screenshot", tmp_path / "a.png"), check=True)
        finally:
            server.terminate()
    assert shows_both_teams(tmp_path / "a.png")
