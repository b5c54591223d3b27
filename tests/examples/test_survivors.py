"""The survivors example, played without a window."""

import pytest

from warband.ecs import Vec2

pygame = pytest.importorskip("pygame")

from examples import survivors  # noqa: E402


@pytest.fixture(autouse=True)
def _no_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def test_the_hero_walks_kills_and_collects_alike_on_any_threads():
    games = [survivors.Game(threads) for threads in (1, 2)]
    for game in games:
        for _ in range(120):
            game.update(Vec2(1, 0))
    world, hero = game.world, game.world.get(game.hero, survivors.Hero)
    assert games[0].world.checksum() == world.checksum()
    assert tuple(world.get(game.hero, survivors.Position).value) == pytest.approx((16, 0), abs=0.01)
    assert hero.kills > 20
    assert hero.gems > 2
    assert len(world) > 40_000
    assert len(world.gather(survivors.Enemy)[0]) == survivors.ENEMIES

    game.draw()
    pixels = pygame.surfarray.array3d(game.screen)
    for colour in ("deepskyblue", "indianred", "springgreen", "gold"):
        assert (pixels == pygame.Color(colour)[:3]).all(axis=2).any(), colour

    hero.health = 0
    game.update(Vec2(0, 0))
    assert (world.tick, hero.health) == (0, survivors.FULL_HEALTH)


def test_its_loop_draws_frames_until_the_window_is_closed(monkeypatch):
    events = [[pygame.event.Event(pygame.QUIT)], [], []]
    monkeypatch.setattr(pygame.event, "get", events.pop)
    survivors.main()
    assert pygame.display.get_surface().get_at((480, 320)) == pygame.Color("deepskyblue")
