"""The transport: reliable and unreliable messages over QUIC, behind the interface `Link`.

`quic` and `endpoints` need the extra `net`, so the functions here import them only when they are called.
"""

from typing import TYPE_CHECKING

from warband.errors import requires_extra
from warband.net.transport.join_url import JoinUrl
from warband.net.transport.link import Link

if TYPE_CHECKING:
    from warband.net.transport.endpoints import Listener


def require_transport() -> None:
    """Raise, with the command that installs it, if the extra is missing."""
    with requires_extra("net", "Network play"):
        import warband.net.transport.endpoints  # noqa: F401


def dial(address: JoinUrl, timeout: float) -> Link:
    require_transport()
    from warband.net.transport import endpoints

    return endpoints.dial(address, timeout)


def listen(host: str, port: int, max_connections: int) -> "Listener":
    require_transport()
    from warband.net.transport import endpoints

    return endpoints.Listener(host, port, max_connections)
