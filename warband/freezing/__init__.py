"""PyInstaller's hook, which it finds through an entry point of this package."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
