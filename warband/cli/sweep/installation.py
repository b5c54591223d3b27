"""Checking that a scheduler or a worker has this release of Warband, before it is sent anything that needs it."""

from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from pkgutil import resolve_name

from distributed import KilledWorker
from distributed.client import ClosedClientError

from warband import __version__
from warband.cli.sweep.grid import try_execute_run

SCHEDULER_LOST_ERRORS = (OSError, CancelledError, ClosedClientError)  # what a call on a Dask client then raises
INSTALL_HINT = f'Install it there from a clone of release {__version__}, with: pip install ".[sweep]"'

RemoteCall = Callable[[Callable[[str], object], str], Awaitable[object]]


async def find_installation_error(call: RemoteCall) -> str | None:
    """What is wrong with the installation that `call` reaches, or None. It needs only the standard library there."""
    try:
        release = await call(resolve_name, "warband:__version__")
        if release != __version__:
            return f"has Warband {release}, and this sweep needs {__version__}"
        await call(resolve_name, f"{try_execute_run.__module__}:{try_execute_run.__name__}")
    except (*SCHEDULER_LOST_ERRORS, KilledWorker):
        raise
    except Exception as error:
        return f"lacks Warband {__version__}, or cannot import it ({type(error).__name__}: {error})"
    return None
