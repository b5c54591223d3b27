"""The protocol: the wire format, the schema that both sides agree on, the handshake, and a client's inputs."""
