"""Experiments: each pairs a setup with its measures, which are the same for real and simulated people."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from pedpy import TrajectoryData

from benchmarks.pedestrians import measures, setups
from benchmarks.pedestrians.setups import CORRIDOR_WIDTH, Setup, entries_of

Results = dict[str, float]


@dataclass(frozen=True)
class Experiment:
    """`name` is that of the recording, if it `is_recorded`. `setup` takes the recording, or else a seed."""

    name: str
    description: str
    setup: Callable[..., Setup]
    measure: Callable[[TrajectoryData], Results]
    is_recorded: bool = True


def measure_narrow_door(walks: TrajectoryData) -> Results:
    return {
        "Flow, people/s": measures.flow(measures.crossing_times(walks, ((-0.4, 0), (0.4, 0)))),
        "Queue's offset at 20 s, m": measures.queue_offset(walks, 20),
        "Path over straight line": measures.path_ratio(walks),
        "Seconds moving away, %": measures.percent_moving_away(walks),
    }


def measure_wide_door(walks: TrajectoryData, width: float = 3.0) -> Results:
    return {"Flow, people/m/s": measures.flow(measures.crossing_times(walks, ((-2.25, 0), (4, 0)))) / width}


def measure_corridor(walks: TrajectoryData) -> Results:
    times = measures.crossing_times(walks, ((0, 0), (CORRIDOR_WIDTH, 0)))
    density, speed = measures.density_and_speed(walks, (0, -2, CORRIDOR_WIDTH, 0), *np.percentile(times, [25, 75]))
    return {"Density, people/m²": density, "Speed, m/s": speed, "Flow, people/s": measures.flow(times)}


def measure_counterflow(walks: TrajectoryData) -> Results:
    return {
        "Through": measures.count_through(walks, 9),
        "Lane order": measures.lane_order(walks),
        "Speed, m/s": measures.density_and_speed(walks, (-2, 0, 2, 4.1), 20, 110)[1],
    }


def measure_crossing(walks: TrajectoryData) -> Results:
    return {"Through": measures.count_through(walks, 18)}


def door_with_crowd(width: float, seed: int) -> Setup:
    """The wide door's room at another width, with a crowd that takes about half a minute to pass."""
    count = round(30 + 50 * width)
    places = setups.standing_crowd(count, 6.2, 0.52, seed) * (1, -1) + (setups.WIDE_DOOR_MIDDLE, -0.53)
    return setups.wide_door(np.zeros(count), places, width)


def _corridor(name: str, description: str, exit_width: float) -> Experiment:
    return Experiment(name, description, lambda real: setups.corridor(*entries_of(real), exit_width), measure_corridor)


def _door(width: float) -> Experiment:
    setup, measure = partial(door_with_crowd, width), partial(measure_wide_door, width=width)
    return Experiment(f"door-{width:g}", f"a {width:g} m door", setup, measure, is_recorded=False)


EXPERIMENTS = (
    Experiment(
        "040_c_56_h-", "a 0.5 m door", lambda real: setups.narrow_door(entries_of(real)[1]), measure_narrow_door
    ),
    Experiment("AO_300", "a 3 m door", lambda real: setups.wide_door(*entries_of(real)), measure_wide_door),
    _corridor("uo-050-180-180", "a 1.8 m corridor", CORRIDOR_WIDTH),
    _corridor("uo-100-180-180", "the same, fuller", CORRIDOR_WIDTH),
    _corridor("uo-145-180-180", "the same, fuller still", CORRIDOR_WIDTH),
    _corridor("uo-180-180-120", "with a 1.2 m exit", 1.2),
    _corridor("uo-180-180-070", "with a 0.7 m exit", 0.7),
    Experiment(
        "bi_corr_400_b_03", "counterflow, 4 m", lambda real: setups.counterflow(*entries_of(real)), measure_counterflow
    ),
    Experiment("crossing", "two 4 m corridors, 480 people", setups.crossing, measure_crossing, is_recorded=False),
    *map(_door, (0.8, 1.2, 2.0, 5.0)),
)
