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

from warband.drawing.palette import CYAN, GREEN, OBSTACLE, OPEN_OBSTACLE, RED, TEAMS
from warband.viewer.overlays import inspector_lines
from warband.viewer.scene import ViewerScene
from warband.viewer.training_ground import build_training_scene
from warband.viewer.window import Window


class WindowDriver:
    def __init__(self, window):
        self.window = window
        self.sim = window.scene.sim
        self.player = window.scene.live_player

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
def scene_and_snapshot():
    scene = build_training_scene()
    return scene, scene.sim.snapshot()


@pytest.fixture
def training_scene(scene_and_snapshot):
    scene, snapshot = scene_and_snapshot
    scene.sim.restore(snapshot)
    return scene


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
def driver(training_scene, open_window):
    return open_window(training_scene)


HUD_ROW = np.s_[430:700, 765:780]


def test_keys_move_along_the_window_and_the_camera_follows(driver):
    driver.tap(pygame.K_w, held=30, then=20)
    assert driver.player.position[0] == pytest.approx(0, abs=1e-3)
    assert driver.player.position[1] > 2
    assert driver.count(TEAMS[0], np.s_[630:650, 390:410]) > 50


@pytest.mark.parametrize("by", ["left shift", "left bumper"])
def test_a_dash_is_shown_and_takes_a_segment(driver, by):
    driver.wait(1)
    full = driver.count(CYAN, HUD_ROW)
    driver.send(pygame.MOUSEMOTION, pos=(640, 0), rel=(0, 0), buttons=(0, 0, 0))
    if by == "left shift":
        driver.tap(pygame.K_LSHIFT, then=6)
    else:
        driver.send(pygame.CONTROLLERBUTTONDOWN, 6, button=pygame.CONTROLLER_BUTTON_LEFTSHOULDER)
    assert driver.count(CYAN, np.s_[:, :700]) > 100  # its cue
    driver.wait(6)
    assert driver.player.position[:2] == pytest.approx((0, 7), abs=0.01)
    assert driver.window.hud.dash_segments() == ["ready", "recharging"]
    assert driver.count(CYAN, HUD_ROW) == pytest.approx(full / 2, rel=0.05)


def test_the_chevron_goes_out_until_landing(driver):
    chevron = np.s_[705:740, 762:784]
    driver.tap(pygame.K_SPACE, then=10)
    lit = driver.pixels()[chevron].sum()
    driver.tap(pygame.K_SPACE, then=3)
    assert driver.pixels()[chevron].sum() < lit
    driver.wait(110)
    assert driver.pixels()[chevron].sum() == lit


def test_clicks_strike_and_flow_follows(driver):
    driver.tap(pygame.K_d, held=35, then=15)
    for _ in range(3):
        driver.click((900, 400))
        driver.wait(40)
    assert driver.window.hud.values["flow"] == driver.player.attribute("flow") == 1


def test_the_counter_prompt_shows_during_an_enemys_wind_up(driver):
    prompt = np.s_[560:720, 305:335]
    driver.wait(1)
    before = driver.pixels()[prompt].mean()
    driver.sim.spawn("soldier", at=(-3, 0, 0), team=1).press("strike")
    driver.wait(4)
    assert driver.pixels()[prompt].mean() < before * 0.7
    driver.tap(pygame.K_q, then=40)
    assert (driver.player.attribute("health"), driver.pixels()[prompt].mean()) == (100, pytest.approx(before, abs=2))


def test_the_stick_rides_a_horse_and_overlays_draw(driver):
    driver.send(pygame.CONTROLLERBUTTONDOWN, 30, button=pygame.CONTROLLER_BUTTON_Y)
    driver.send(pygame.CONTROLLERAXISMOTION, 20, axis=pygame.CONTROLLER_AXIS_LEFTX, value=32767)
    assert driver.player.mount.velocity[0] > 1
    driver.sim.spawn("soldier", at=(5, 6, 0)).go_to((-20, 9, 0))
    driver.sim.spawn("soldier", at=(5, -4, 0)).press("strike")
    driver.wait(17)
    driver.tap(pygame.K_p)
    while not driver.window.renderer.level_renderer.has_all_tiles:
        driver.wait(1)
    for key in (pygame.K_F1, pygame.K_F2, pygame.K_F3, pygame.K_F4, pygame.K_F5, pygame.K_F6):
        before = driver.pixels()
        driver.tap(key)
        assert (driver.pixels() != before).any(), pygame.key.name(key)
        driver.tap(key)
        assert (driver.pixels() == before).all()


def test_learning_night_vision_shows_who_is_in_the_dark(driver):
    driver.player.teleport((4, 10, 0))
    driver.send(pygame.MOUSEMOTION, 3, pos=(640, 0), rel=(0, 0), buttons=(0, 0, 0))
    hidden_enemy = driver.near((4, 18, 0))
    assert driver.count(TEAMS[1], hidden_enemy) == 0
    driver.tap(pygame.K_k)
    driver.click(driver.window.skill_screen.card("NightVision").center)
    driver.tap(pygame.K_ESCAPE)
    assert "NightVision" in driver.player.skills
    driver.tap(pygame.key.key_code(driver.window.player_input.bindings["night_vision"][0]), then=3)
    assert driver.count(TEAMS[1], hidden_enemy) > 50


def test_a_skill_is_learnt_from_the_tree_on_a_server(open_window, flat_level):
    sim = wb.Simulation(flat_level)
    server = Server(sim)
    client = FaultyLink(server).connect()
    on_server = sim.character(client.character.id)
    on_server.grant_xp(500)
    driver = open_window(ViewerScene("test", client.sim, client, client.character))

    def play(ticks):
        for _ in range(ticks):
            server.step()
            driver.wait(1)

    play(12)
    driver.tap(pygame.K_k)
    assert driver.count(GREEN) == 0
    driver.click(driver.window.skill_screen.card("NightVision").center)
    play(12)
    assert on_server.skills == ["NightVision"]
    assert driver.count(GREEN) > 0


def test_the_list_of_keys_takes_the_place_of_an_explanation(driver):
    driver.wait(2)
    driver.tap(pygame.K_p)
    driver.tap(pygame.K_F1)
    while not driver.window.renderer.level_renderer.has_all_tiles:
        driver.wait(1)
    corner = np.s_[700:, :300]
    before = driver.pixels()
    driver.click(driver.window.camera.pixel_of(driver.player.position), button=2)
    assert driver.window.selected == driver.player.id
    assert (driver.pixels()[corner] == before[corner]).all()
    driver.tap(pygame.K_F1)
    assert (driver.pixels()[corner] != before[corner]).mean() > 0.5


def test_watching_pans_zooms_pauses_steps_picks_and_follows(open_window, flat_level):
    sim = wb.Simulation(flat_level, features=["mobility", "melee"])
    runner, other = sim.spawn_many("soldier", at=[(10, 20, 0), (-30, 0, 0)], team=[0, 1])
    driver = open_window(ViewerScene("test", sim, Stepper(sim)))
    camera = driver.window.camera
    driver.tap(pygame.K_p, then=3)
    driver.tap(pygame.K_PERIOD, then=3)
    assert sim.tick == 1
    assert min(driver.count(TEAMS[team], driver.near(at.position)) for team, at in enumerate((runner, other))) > 8
    driver.send(pygame.MOUSEMOTION, pos=(0, 0), rel=(-50, 0), buttons=(1, 0, 0))
    assert (camera.x, camera.y) == pytest.approx((50 / camera.scale, 0))
    driver.click(camera.pixel_of(runner.position))
    assert any("dash_charges" in line for line in inspector_lines(driver.window.scene, driver.window.selected))
    runner.steer(forward=1)
    for key in (pygame.K_f, pygame.K_p, *[pygame.K_EQUALS] * 4):
        driver.tap(key, then=5)
    assert (camera.x, camera.y) == pytest.approx(runner.position[:2], abs=0.11)
    runner.despawn()
    driver.tap(pygame.K_ESCAPE)
    assert (driver.window.selected, driver.window.is_open) == (None, False)


def test_page_down_shows_the_floor_beneath(open_window):
    level = wb.Level.from_boxes([((-9, -9, -1), (9, 9, 0)), ((-9, -9, 4), (9, 9, 4.2))])
    sim = wb.Simulation(level, features=["mobility", "melee"])
    sim.spawn_many("dummy", at=[(0, 0, 0), (0, 0, 4.2)], team=[0, 1])
    driver = open_window(ViewerScene("test", sim, Stepper(sim)))
    driver.wait(1)
    assert (driver.count(TEAMS[0]) > 0, driver.count(TEAMS[1]) > 0) == (False, True)
    driver.tap(pygame.K_PAGEDOWN)
    assert (driver.count(TEAMS[0]) > 0, driver.count(TEAMS[1]) > 0) == (True, False)


def test_keys_can_be_rebound(training_scene, open_window, tmp_path):
    (tmp_path / "keys.toml").write_bytes(b'\xef\xbb\xbfDash = ["P", "Pad  B"]\r\n')
    driver = open_window(training_scene, tmp_path / "keys.toml")
    driver.tap(pygame.K_LSHIFT)
    assert driver.player.attribute("dash_charges") == 2
    for _ in range(2):
        driver.tap(pygame.K_p, then=14)
    assert (driver.window.hud.dash_segments(), driver.window.is_paused) == (["recharging", "empty"], False)
    assert driver.count(RED, HUD_ROW) > 100
    for text, message in (('dahs = "x"', "Did you mean 'dash'"), ('dash = "left shfit"', "Did you mean 'left shift'")):
        (tmp_path / "keys.toml").write_text(text)
        with pytest.raises(ContentError, match=message):
            Window(training_scene, tmp_path / "keys.toml")


def test_a_key_of_another_alphabet_is_told_from_its_neighbours(training_scene, open_window, tmp_path):
    (tmp_path / "keys.toml").write_text('dash = "Ö"', encoding="utf-8")
    driver = open_window(training_scene, tmp_path / "keys.toml")
    driver.tap(ord("ä"))
    assert driver.player.attribute("dash_charges") == 2
    driver.tap(ord("ö"))
    assert driver.player.attribute("dash_charges") == 1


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


def test_obstacles_are_filled_while_they_are_solid(training_scene, open_window):
    driver = open_window(training_scene)
    place = driver.player.position + np.array([3, 0, 0])
    gate = driver.sim.add_obstacle(place - (1, 1, 0), place + np.array([1, 1, 2]), yaw=0.3)
    driver.wait(1)
    assert driver.count(OBSTACLE, driver.near(place, 5)) == 100
    gate.solid = False
    driver.wait(1)
    assert driver.count(OBSTACLE) == 0 < driver.count(OPEN_OBSTACLE)
