"""The horde example, played by key events and judged by its state and its pixels."""

import gc
import weakref

import esper
import numpy as np
import pytest

pygame = pytest.importorskip("pygame")

from examples import horde  # noqa: E402

FRAME = 0.05  # seconds
GRAVES = 216


@pytest.fixture(autouse=True)
def _own_window_and_esper_world(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    esper.switch_world("horde")
    pygame.init()
    yield
    pygame.quit()
    esper.switch_world("default")
    esper.delete_world("horde")
    esper.event_registry.clear()


@pytest.fixture
def game(tmp_path):
    game = horde.Game(tmp_path / "horde.warband")
    wait(FRAME)
    return game


def wait(seconds):
    for _ in range(round(seconds / FRAME)):
        esper.process(FRAME)


def tap(name, held=0.0, then=FRAME):
    """The key codes are a Russian keyboard's, of which the game knows none."""
    for kind, seconds in ((pygame.KEYDOWN, held), (pygame.KEYUP, then)):
        pygame.event.post(pygame.event.Event(kind, scancode=getattr(pygame, f"KSCAN_{name}"), key=ord("ц")))
        wait(seconds)


def play_until(condition, each_turn=lambda: wait(0.5)):
    for _ in range(300):
        if condition():
            return
        each_turn()
    pytest.fail("It did not happen.")


def pixels(colour):
    return (pygame.surfarray.array3d(pygame.display.get_surface()) == pygame.Color(colour)[:3]).all(axis=2)


def colour_at(place):
    return pygame.display.get_surface().get_at(horde.to_screen(place))


def sprites():
    return len(esper.get_component(horde.Sprite))


def test_the_hero_walks_builds_takes_down_and_dashes(game):
    assert game.hero.position == pytest.approx((49, 23, 0), abs=0.01)
    tap("D", held=2.5, then=0.3)
    assert game.hero.position[:2] == pytest.approx((62 - 0.34, 23), abs=0.05)  # against the east barricades
    assert (colour_at(game.hero.position), colour_at((63, 23))) == (
        pygame.Color("deepskyblue"),
        pygame.Color("burlywood"),
    )
    tap("E")
    assert (len(game.sim.obstacles()), game.progress.wood) == (11, 5)
    tap("LSHIFT", then=0.5)
    assert game.hero.position[0] > 68
    assert game.hero.attribute("dash_charges") == 1
    tap("W", held=0.1, then=0.3)
    tap("E")
    assert (len(game.sim.obstacles()), game.progress.wood) == (12, 4)
    assert game.sim.obstacles()[-1].centre[:2] - game.hero.position[:2] == pytest.approx((0, 2), abs=1)

    game.hero.teleport((41, 27.5, 0))  # just south of a pillar
    tap("W", held=0.2)
    tap("E")
    assert (len(game.sim.obstacles()), game.progress.wood) == (12, 4)


def test_a_wave_breaks_in_and_kills_the_hero_who_is_then_loaded(game):
    play_until(lambda: min(each.health for each in game.sim.obstacles()) < horde.BARRICADE_HEALTH / 2)
    assert sprites() == len(game.sim.crowd()) == 1 + 5 * GRAVES
    assert (np.abs(game.sim.crowd()[1:].position[:, :2] - (49, 23)) > (13, 9)).any(axis=1).all()  # all are outside
    assert pixels("yellowgreen").sum() > 25 * 5 * GRAVES
    full_bar = pixels("tomato").sum()
    tap("F5")

    play_until(lambda: game.hero.attribute("health") < 240)
    assert len(game.sim.obstacles()) < 12
    assert pixels("tomato").sum() / full_bar == pytest.approx(game.hero.attribute("health") / 250, abs=0.01)
    tap("J", then=0.6)
    assert game.progress.kills > 0
    game.hero.set_attribute("health", 5)
    play_until(lambda: not game.hero.alive)
    tap("F5")  # the dead cannot save
    tap("F9")
    assert (game.hero.attribute("health"), game.progress.kills, len(game.sim.obstacles())) == (250, 0, 12)
    assert sprites() == 1 + 5 * GRAVES


def test_a_small_wave_is_beaten_by_shockwaves_and_the_next_comes(game):
    game.progress.risings_left = 1
    game.hero.set_attribute("health", 200)
    for barricade in game.sim.obstacles():
        barricade.remove()
    play_until(lambda: game.progress.wave == 2, lambda: tap("SPACE", then=0.5))
    assert (game.progress.kills, sprites(), game.hero.attribute("health")) == (GRAVES, 1, 250)
    assert (game.progress.risings_left, game.progress.wood) == (10, 8)


def test_a_loaded_game_goes_on_as_the_saved_one_did_and_the_old_one_is_freed(game):
    def go_on():
        tap("A", held=1.0)
        tap("SPACE", then=1.5)
        return game.sim.checksum(), sorted((each.x, each.y) for _, each in esper.get_component(horde.Sprite))

    wait(5)
    tap("F5")
    first = go_on()
    old = weakref.ref(game.sim.world)
    tap("F9")
    assert go_on() == first
    assert sprites() == 1 + 2 * GRAVES
    gc.collect()
    assert old() is None


def test_a_missing_or_damaged_save_is_reported_and_the_game_goes_on(game):
    sim = game.sim
    tap("F9")
    assert "horde.warband" in game.message
    game.save_file.write_bytes(b"no save")
    tap("F9")
    assert ("horde.warband" in game.message, game.sim) == (True, sim)
    tap("RETURN")
    assert (game.message, game.sim) == ("", sim)
    game.hero.set_attribute("health", 0)
    tap("RETURN")
    assert (game.sim is sim, game.hero.alive, game.progress.wave, sprites()) == (False, True, 1, 1)


def test_its_loop_runs_until_the_window_is_closed(monkeypatch, capsys):
    monkeypatch.setattr(pygame.display, "flip", lambda: pygame.event.post(pygame.event.Event(pygame.QUIT)))
    horde.main()
    assert capsys.readouterr().out == "Wave 1, with 0 kills.\n"
