"""Recordings: the trajectories of real people, as Forschungszentrum Jülich publishes them."""

from pathlib import Path

import pandas as pd
from pedpy import TrajectoryData

# By how a run's name begins: frames a second, and metres in a unit.
_FORMATS = {"040": (25, 1.0), "AO": (16, 1.0), "uo": (16, 0.01), "bi": (25, 0.01)}


def load_recording(folder: Path, name: str) -> TrajectoryData:
    """The run in `NAME.txt` or `NAME.txt.xz`."""
    paths = [path for path in (folder / f"{name}.txt", folder / f"{name}.txt.xz") if path.is_file()]
    if not paths:
        raise FileNotFoundError(f"{folder} has neither {name}.txt nor {name}.txt.xz. See docs/pedestrians.md.")
    frame_rate, unit = next(form for prefix, form in _FORMATS.items() if name.startswith(prefix))
    table = pd.read_csv(paths[0], sep=r"\s+", comment="#", names=["id", "frame", "x", "y", "z"]).drop(columns="z")
    table[["x", "y"]] *= unit
    return TrajectoryData(data=table, frame_rate=frame_rate)
