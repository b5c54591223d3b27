"""The content files that ship with the built-in features."""

from pathlib import Path


def builtin_file(name: str) -> Path:
    return Path(__file__).parent / f"{name}.toml"
