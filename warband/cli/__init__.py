"""The `warband` command."""

from warband.cli.commands import main

__all__ = ["main"]
