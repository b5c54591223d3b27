"""Reading the TOML files that people write."""

from pathlib import Path


def builtin_file(name: str) -> Path:
    """The content file that ships with a built-in feature."""
    return Path(__file__).parent / "builtin" / f"{name}.toml"
