"""One `CharacterVirtual` replays a tenth of the walks, against the level alone, with a call from Python for each move.

Many at once would measure the binding, which tests them against each other pair by pair.
"""

import culverin
import numpy as np

from benchmarks.scenes.walks import Floats, Walks

NAME = "Jolt"
PACKAGE = "culverin"
INSTALL = "Run `pip install culverin`, with Python 3.12 or later."

Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # a row vector times this is in Jolt's axes
GRAVITY = 9.8


class Entry:
    def __init__(self, walks: Walks) -> None:
        self.count = walks.SAMPLE
        self.dt = 1 / walks.RATE
        self.centre = np.array([0, 0, walks.HEIGHT / 2])
        starts = (walks.starts[: self.count] + self.centre) @ Y_UP
        velocities = (walks.velocities()[: self.count] - (0, 0, GRAVITY * self.dt)) @ Y_UP
        self.starts = list(map(tuple, starts.tolist()))
        self.velocities = [list(map(tuple, walk)) for walk in velocities.tolist()]

        self.world = culverin.PhysicsWorld()
        vertices = (walks.level.vertices @ Y_UP).astype(np.float32)
        faces = walks.level.faces.astype(np.uint32)
        self.world.create_mesh_body((0, 0, 0), (0, 0, 0, 1), vertices.ravel(), faces.ravel())
        self.world.step(self.dt)
        self.character = self.world.create_character(
            self.starts[0], walks.HEIGHT, walks.RADIUS, step_height=walks.STEP_HEIGHT, max_slope=walks.SLOPE_DEG
        )

    def reset(self) -> None:
        self.centres: list[tuple[float, float, float]] = []

    def run(self) -> None:
        character = self.character
        move = self.character.move
        dt = self.dt
        for start, walk in zip(self.starts, self.velocities, strict=True):
            character.set_position(start)
            for velocity in walk:
                move(velocity, dt)
            self.centres.append(character.get_position())

    def ends(self) -> Floats:
        return self.centres @ Y_UP.T - self.centre
