"""Network play. A `Server` is the authority over a simulation, and each `Client` predicts one character.

The transport is `link`, `quic`, `endpoints`, `sockets` and `congestion`. The messages are built with `wire` and
`fragments`, by the types in `schema`. A client sends `inputs`, and is sent three things: its `predicted_state`, `views`
of the entities in its `interest` set, and events (`event_replication`).
"""

from warband.net.client import Client, connect
from warband.net.faulty import FaultyLink
from warband.net.players import Player
from warband.net.server import Server
from warband.net.spawning import Spawner
from warband.net.statistics import Statistics

__all__ = ["Client", "FaultyLink", "Player", "Server", "Spawner", "Statistics", "connect"]
