"""`compile --script`: running a user's game in this process, until it ends in any of the usual ways."""

import os
import sys
import traceback
import types
from pathlib import Path
from typing import NoReturn

from warband.errors import UsageError


def run_game_script(script: Path) -> None:
    """As `python script` would, since the name of a function's module is part of its cache key."""
    sys.argv = [str(script)]
    sys.path.insert(0, str(script.parent))
    game = sys.modules["__main__"] = types.ModuleType("__main__")
    game.__file__ = str(script)
    exit_at_once = os._exit
    own_process = os.getpid()

    def exit_from_game(status: int) -> NoReturn:
        if os.getpid() != own_process:
            exit_at_once(status)
        sys.exit(status)

    os._exit = exit_from_game
    try:
        exec(compile(script.read_bytes(), game.__file__, "exec"), vars(game))
    except KeyboardInterrupt:  # how a game with no window is closed
        pass
    except SystemExit as ending:
        if ending.code:
            raise UsageError(f"{script} ended with the status {ending.code!r}. No kernels were written.") from None
    except Exception as error:
        lines = traceback.format_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        raise UsageError(f"{script} failed, so no kernels were written.\n{''.join(lines).rstrip()}") from None
    finally:
        os._exit = exit_at_once
