"""Opens the QUIC transport. It needs the extra `net`, so it is imported only when it is used."""

from typing import TYPE_CHECKING

from warband.errors import requires_extra
from warband.net.address import JoinUrl
from warband.net.link import Link

if TYPE_CHECKING:
    from warband.net.endpoints import Listener


def require_transport() -> None:
    """Raise, with the command that installs it, if the extra is missing."""
    with requires_extra("net", "Network play"):
        import warband.net.endpoints  # noqa: F401


def dial(address: JoinUrl, timeout: float) -> Link:
    require_transport()
    from warband.net import endpoints

    return endpoints.dial(address, timeout)


def listen(host: str, port: int, max_connections: int) -> "Listener":
    require_transport()
    from warband.net import endpoints

    return endpoints.Listener(host, port, max_connections)
