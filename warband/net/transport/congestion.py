"""Congestion control: how many bytes a second one end of a connection may send, from its losses and round trips.

A game needs short queues more than throughput, and a lossy radio link is not a full one. So the rate falls below what
is being delivered as soon as a queue shows in the round trip, and falls only by the share that is lost when none does.
It rises while it is being used. Under steady random loss it settles near `_INCREASE / loss`.
"""

import math
from collections import deque

PACKET_SIZE = 1200  # bytes
_INITIAL_WINDOW = 10 * PACKET_SIZE  # RFC 9002, section 7.2
_MIN_WINDOW = 2 * PACKET_SIZE
_MIN_RATE = 2000.0  # bytes a second
_INCREASE = 5000.0  # bytes a second, in each round
_CLEAN_INCREASE = 0.25  # of the rate, in its place, while next to nothing is lost
_CAREFUL_INCREASE = 0.05  # of the rate, in place of both, near the rate at which a queue last formed
_NEAR_CAPACITY = (0.8, 1.3)  # as shares of that rate
_NEGLIGIBLE_LOSS = 0.02
_QUEUE_DECREASE = 0.7  # of the delivered rate
_MAX_QUEUE = 0.1  # seconds that the path may add to its shortest round trip
_BURST = 0.1  # seconds of the rate that the token bucket holds
_MIN_ROUND = 0.1  # seconds. A round is a round trip, or this
_RTT_SAMPLES = 3  # in a row that must show a queue, as one late packet may be jitter
_LASTING_DELAY = 1.5  # seconds. A delay that holding back does not shorten in this time is the path's own


class CongestionControl:
    """The sending rate of one end. Report each packet's outcome to it. Times are seconds, and sizes bytes."""

    def __init__(self) -> None:
        self.in_flight = 0
        self._base_rtt = 0.25  # the round trip with empty queues; a guess, until there is a sample
        self._rate = _initial_rate(self._base_rtt)
        self._has_sample = False
        self._tokens = 0.0
        self._refilled_at = -math.inf
        self._rtts: deque[float] = deque(maxlen=_RTT_SAMPLES)
        self._deliveries: deque[tuple[float, int]] = deque()  # times and sizes, over the last round trip
        self._cut_at = -math.inf  # the latest cut for a queue
        self._capacity = math.inf  # the rate that was being delivered when a queue last formed
        self._delayed_for = 0.0
        self._sampled_at = 0.0
        self._undelayed_rate = self._rate
        self._mean_loss = 0.0
        self._begin_round(-math.inf)

    @property
    def window(self) -> int:
        """The most that may be in flight. It stops the sender when acknowledgements stop."""
        return int(self._rate * (self._base_rtt + _MAX_QUEUE)) + _MIN_WINDOW

    def allowance(self, now: float) -> int:
        """What may be sent now. To send more is a debt, which makes this negative until it is paid."""
        self._refill(now)
        return min(int(self._tokens), self.window - self.in_flight)

    def on_sent(self, size: int, now: float) -> None:
        self._refill(now)
        self.in_flight += size
        self._tokens = max(self._tokens - size, -self.window)
        self._is_rate_used |= self._tokens < self._burst / 2 or self.in_flight > self.window * 0.75

    def on_acked(self, size: int, sent_at: float, now: float) -> None:
        self.in_flight -= size
        self._deliveries.append((now, size))
        while self._deliveries[0][0] < min(sent_at, now):
            self._deliveries.popleft()
        if sent_at >= self._cut_at:  # an older one tells of a rate that has been given up
            self._acked += size

    def on_rtt(self, rtt: float, now: float) -> None:
        """Call it after each acknowledgement, for its newest packet. An older one may have waited for a lost ack."""
        rtt = max(rtt, 0.001)
        if not self._has_sample:
            self._has_sample = True
            self._base_rtt = rtt
            self._rate = self._undelayed_rate = _initial_rate(rtt)
            self._begin_round(now)
        self._base_rtt = min(self._base_rtt, rtt)
        if now - rtt < self._cut_at:
            return
        self._rtts.append(rtt)
        if len(self._rtts) == _RTT_SAMPLES:
            self._adjust(now)

    def on_lost(self, size: int, sent_at: float) -> None:
        self.in_flight -= size
        if sent_at >= self._cut_at:
            self._lost += size

    def on_outage(self) -> None:
        """Nothing has got through for several round trips, so what was learnt of the path may no longer hold."""
        self._rate = max(min(self._rate, _MIN_WINDOW / self._base_rtt), _MIN_RATE)
        self._lost = 0  # as this cut has dealt with it

    @property
    def _burst(self) -> float:
        return max(self._rate * _BURST, _MIN_WINDOW)

    def _refill(self, now: float) -> None:
        if now > self._refilled_at:
            self._tokens = min(self._tokens + (now - self._refilled_at) * self._rate, self._burst)
            self._refilled_at = now

    def _adjust(self, now: float) -> None:
        packet_time = min(PACKET_SIZE / self._rate, _MAX_QUEUE)  # which a narrow path takes even when it is empty
        queue = min(self._rtts) - self._base_rtt - packet_time
        is_delayed = queue > _MAX_QUEUE / 2
        is_draining = self._rtts[-1] < self._rtts[0] - _MAX_QUEUE / 4
        if not is_delayed:
            self._delayed_for = 0.0
            self._undelayed_rate = self._rate
        elif not is_draining:
            self._delayed_for += min(now - self._sampled_at, _LASTING_DELAY / 4)
        self._sampled_at = now
        if self._delayed_for > _LASTING_DELAY:
            self._accept_delay()
        elif queue > _MAX_QUEUE and not is_draining:
            self._drain_queue(now)
        elif self._acked and now - self._round_began > max(self._base_rtt, _MIN_ROUND):
            self._end_round(now, may_rise=not is_delayed)

    def _accept_delay(self) -> None:
        self._base_rtt = min(self._rtts)
        self._rate = max(self._rate, min(self._undelayed_rate, _initial_rate(self._base_rtt)))
        self._capacity = math.inf
        self._delayed_for = 0.0

    def _drain_queue(self, now: float) -> None:
        delivered = max(sum(size for _, size in self._deliveries) / self._rtts[-1], _MIN_RATE)
        if self._rate >= self._undelayed_rate:  # after a cut, less is delivered than the path can carry
            self._capacity = delivered
        self._rate = max(min(self._rate, delivered) * _QUEUE_DECREASE, _MIN_RATE)
        self._cut_at = now
        self._rtts.clear()
        self._begin_round(now)

    def _end_round(self, now: float, may_rise: bool) -> None:
        loss = self._lost / (self._lost + self._acked)
        self._mean_loss += (loss - self._mean_loss) / 4
        if loss:  # a rate far above what was sent has not been tried, and would take long to bring down
            sent = (self._lost + self._acked) / (now - self._round_began)
            self._rate = min(self._rate, max(2 * sent, _INITIAL_WINDOW / _MIN_ROUND))
        is_clean = self._mean_loss < _NEGLIGIBLE_LOSS
        if not is_clean:
            self._rate = max(self._rate * (1 - self._mean_loss), _MIN_RATE)
        if may_rise and self._is_rate_used:
            self._rate += self._increase(is_clean)
        self._begin_round(now)

    def _increase(self, is_clean: bool) -> float:
        increase = self._rate * _CLEAN_INCREASE if is_clean else _INCREASE
        low, high = _NEAR_CAPACITY
        if low < (self._rate + increase) / self._capacity and self._rate / self._capacity < high:
            return min(increase, self._rate * (_CAREFUL_INCREASE + self._mean_loss))
        return increase

    def _begin_round(self, now: float) -> None:
        self._round_began = now
        self._acked = self._lost = 0
        self._is_rate_used = False


def _initial_rate(rtt: float) -> float:
    return max(_INITIAL_WINDOW / max(rtt, 0.01), _MIN_RATE)
