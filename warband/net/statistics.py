"""Connection statistics."""

from collections import deque
from dataclasses import dataclass

from warband.net.transport.link import Link


@dataclass(frozen=True)
class Statistics:
    """A client's statistics. Counts are since joining, and seconds are simulated ones."""

    corrections: int  # times that the predicted position was 2 cm or more from the server's
    mean_correction: float  # metres
    largest_correction: float
    rollbacks: int  # times that the server's state was taken, for that reason or another
    replayed_ticks: int
    round_trip: float  # seconds, lately
    bytes_in: int
    bytes_out: int
    bytes_in_per_second: float  # over the last second
    bytes_out_per_second: float
    dropped_events: int  # among others nearby, that the path had no room for

    def __str__(self) -> str:
        size = f" (mean {self.mean_correction * 100:.0f} cm, largest {self.largest_correction * 100:.0f} cm)"
        corrections = f"{self.corrections:,} corrections{size if self.corrections else ''}"
        traffic = f"in {self.bytes_in_per_second / 1000:.1f} kB/s, out {self.bytes_out_per_second / 1000:.1f} kB/s"
        dropped = f", {self.dropped_events:,} events dropped" if self.dropped_events else ""
        return f"round trip {self.round_trip * 1000:.0f} ms, {corrections}, {traffic}{dropped}"


class TrafficMeter:
    """A link's traffic over the last second."""

    def __init__(self, link: Link, tick_rate: int) -> None:
        self._link = link
        self._tick_rate = tick_rate
        self._totals: deque[tuple[int, int]] = deque(maxlen=tick_rate + 1)

    def tick(self) -> None:
        self._totals.append((self._link.bytes_in, self._link.bytes_out))

    def rates(self) -> tuple[float, float]:
        """Bytes a second, in and out."""
        if len(self._totals) < 2:
            return 0.0, 0.0
        old_in, old_out = self._totals[0]
        new_in, new_out = self._totals[-1]
        seconds = (len(self._totals) - 1) / self._tick_rate
        return (new_in - old_in) / seconds, (new_out - old_out) / seconds
