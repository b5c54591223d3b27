import esper
import numpy as np
import pytest

from examples import boids, hot_processor, tcod_host


@pytest.fixture(autouse=True)
def own_esper_world():
    esper.switch_world("examples")
    yield
    esper.switch_world("default")
    esper.delete_world("examples")


def test_the_game_is_played_by_keys(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    from examples.esper_game import Game, Sprite

    def key(kind, code, frames):
        pygame.event.post(pygame.event.Event(kind, key=code))
        for _ in range(frames):
            esper.process(1 / 60)

    game = Game()
    key(pygame.KEYDOWN, pygame.K_d, 50)
    key(pygame.KEYUP, pygame.K_d, 20)
    for _ in range(3):
        key(pygame.KEYDOWN, pygame.K_j, 45)
    hero = esper.component_for_entity(game.player, Sprite)
    assert (game.score, len(esper.get_component(Sprite))) == (1, 3)
    assert (hero.x, hero.y) == pytest.approx((400 + 3 * 32, 300), abs=1)  # a metre short of its victim
    assert pygame.display.get_surface().get_at((496, 300)) == pygame.Color("deepskyblue")
    esper.event_registry.clear()


def test_the_moved_processor_gives_the_same_positions(capsys):
    before, _ = hot_processor.play(hot_processor.Separation(), 80, 20)
    after, _ = hot_processor.play(hot_processor.compiled_separation(), 80, 20)
    assert np.array([(p.x, p.y) for p in after]) == pytest.approx(np.array([(p.x, p.y) for p in before]), abs=1e-3)
    hot_processor.main(50, 2)
    assert "times as fast" in capsys.readouterr().out


def test_boids_come_to_fly_together():
    before, after = boids.main(ticks=300)
    assert before < 0.25 < 0.6 < after


def test_another_ecs_hosts_a_dash(capsys):
    tile = tcod_host.main()
    assert (tile.column, tile.row) == pytest.approx((2 + 7 + 0.2, 5), abs=0.1)  # the dash, and braking after it
    assert capsys.readouterr().out.count("dashes") == 1
