"""What a worker does with a run."""

import gc
from typing import Any

from warband.cli.sweep.grid import SweepRun, perform
from warband.errors import WarbandError

RunResult = dict[str, Any] | str  # a run's figures, or why it has none


def try_perform(run: SweepRun) -> RunResult:
    try:
        return perform(run)
    except WarbandError as error:
        return str(error)
    except MemoryError:
        return "The memory ran out."
    except Exception as error:  # it must not cost the other runs
        return f"{type(error).__name__}: {error}"
    finally:
        gc.collect()  # or the next run could die of the memory that this one's simulation still holds
