"""Network play. A `Server` is the authority over a simulation, and each `Client` predicts one character.

From the bottom up: `transport` carries messages, `protocol` encodes them, `replication` keeps each client's world
in step with the server's, and `access` decides what a client may do.
"""

from warband.net.client import Client, connect
from warband.net.faulty_link import FaultyLink
from warband.net.players import Player
from warband.net.server import Server
from warband.net.spawning import Spawner
from warband.net.statistics import Statistics

__all__ = ["Client", "FaultyLink", "Player", "Server", "Spawner", "Statistics", "connect"]
