"""As EnTT view, but a group owns Position and Velocity. That is faster to iterate, and slower to spawn and despawn."""

from ctypes import c_float

from benchmarks.peers.core import entt

NAME = "EnTT group"
INSTALL = "Run `conda install -c conda-forge entt`, or set ENTT_INCLUDE to the folder that holds `entt/entt.hpp`."
VERSION = entt.VERSION


class Entry(entt.Entry):
    def __init__(self) -> None:
        super().__init__()
        entt.DRIVER.make_group(self.world)

    def iterate(self, dt: float) -> None:
        entt.DRIVER.iterate_group(self.world, c_float(dt))
