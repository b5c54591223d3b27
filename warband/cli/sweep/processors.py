"""How many processors this process may use."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from dask.system import cpu_count


def usable_processors(root: Path = Path("/")) -> int:
    """The minimum of the process's CPU affinity and the quotas of its control groups, rounded up.

    Dask's count misses a quota on a parent group, such as a systemd slice or a pod, and on a nested group of version 1.
    """
    return min([cpu_count(), *map(math.ceil, _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # version 2 names none
        group = PurePosixPath(path.lstrip("/"))
        for each in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / each
            words = [word for name in files for word in _read(folder / name).split()]
            if len(words) == 2 and words[0].isdigit():  # no limit is "max" or -1
                yield int(words[0]) / int(words[1])


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
