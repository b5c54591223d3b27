"""Warband inside another ECS, tcod-ecs. `Stepper` and `Mirror` know nothing of the host; this is all the glue."""

from dataclasses import dataclass

import tcod.ecs

import warband as wb
from warband.adapters import Mirror, Stepper
from warband.components.body import Transform


@dataclass
class Tile:
    column: float = 0.0
    row: float = 0.0


def main() -> Tile:
    sim = wb.Simulation(wb.Level.from_boxes([((0, -20, -1), (40, 0, 0))]), features=["mobility"])
    stepper = Stepper(sim)
    mirror = Mirror(Tile, "column row", Transform, "position", axes="x -y")
    registry = tcod.ecs.Registry()
    player = registry["player"]
    player.components |= {wb.Character: sim.spawn("soldier", at=(2, -5, 0)), Tile: Tile()}

    player.components[wb.Character].press("dash")
    for _ in range(45):
        stepper.advance(1 / 45)
        characters, tiles = zip(*registry.Q[wb.Character, Tile], strict=True)
        mirror.copy_out(stepper, [each.id for each in characters], tiles)
        for dash in stepper.events("dash"):
            print(f"Character {dash.who} dashes.")
    return player.components[Tile]


if __name__ == "__main__":
    print(main())
