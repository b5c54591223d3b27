"""A join URL: `warband://host:port/token/fingerprint`. It has no character that a shell would take for its own."""

import re
from typing import NamedTuple

from warband.errors import UsageError

_URL = re.compile(r"warband://(\[[0-9a-f:.]+\]|[\w.-]{1,253}):(\d{1,5})/([0-9a-f]{32})/([0-9a-f]{64})/?", re.I | re.A)


class JoinUrl(NamedTuple):
    """The parts of a join URL."""

    host: str
    port: int
    token: bytes  # the secret that lets a client in
    fingerprint: bytes  # the SHA-256 of the server's certificate

    @classmethod
    def parse(cls, url: str) -> "JoinUrl":
        found = _URL.fullmatch(url.strip()) if isinstance(url, str) else None
        if not found or not 0 < int(found[2]) < 2**16:  # the message leaves the URL out, as it may hold the secret
            raise UsageError(
                "That is no whole join URL, which reads warband://HOST:PORT/TOKEN/FINGERPRINT. "
                "Copy all of the first line that the server printed."
            )
        return cls(found[1].strip("[]"), int(found[2]), bytes.fromhex(found[3]), bytes.fromhex(found[4]))

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"warband://{host}:{self.port}/{self.token.hex()}/{self.fingerprint.hex()}"
