"""The congestion control alone, with a sender that always has more, against a model of a bottleneck."""

import heapq
import random

import numpy as np
import pytest

from warband.net.transport.congestion import PACKET_SIZE, CongestionControl


def run(seconds, bandwidth, round_trip, loss=0.0, senders=1):
    """Each sender's bytes a second, and the queue's length in seconds, over the second half."""
    controls = [CongestionControl() for _ in range(senders)]
    rng = random.Random(0)
    outcomes = []
    free_at = 0.0
    sent = np.zeros(senders)
    queues = []
    for now in np.arange(0, seconds, 0.005).tolist():
        while outcomes and outcomes[0][0] <= now:
            _, sent_at, sender, is_lost = heapq.heappop(outcomes)
            if is_lost:
                controls[sender].on_lost(PACKET_SIZE, sent_at)
            else:
                controls[sender].on_acked(PACKET_SIZE, sent_at, now)
                controls[sender].on_rtt(now - sent_at, now)
        for sender, control in enumerate(controls):
            while control.allowance(now) > 0:
                control.on_sent(PACKET_SIZE, now)
                free_at = max(free_at, now) + PACKET_SIZE / bandwidth
                heapq.heappush(outcomes, (free_at + round_trip(now), now, sender, rng.random() < loss))
                if now > seconds / 2:
                    sent[sender] += PACKET_SIZE
                    queues.append(free_at - now)
    return sent / (seconds / 2), np.array(queues)


@pytest.mark.parametrize("bandwidth", [16e3, 1e5, 2e6])
@pytest.mark.parametrize("round_trip", [0.02, 0.3])
def test_it_uses_a_path_and_keeps_its_queue_short(bandwidth, round_trip):
    rates, queues = run(40, bandwidth, lambda now: round_trip)
    assert 0.7 * bandwidth < rates[0] < 1.02 * bandwidth
    assert queues.max() < 0.5


@pytest.mark.parametrize("loss", [0.05, 0.1, 0.2])
def test_the_rate_is_inverse_to_random_loss(loss):
    rates, _ = run(120, 1e9, lambda now: 0.15, loss)
    assert rates[0] == pytest.approx(5000 / loss, rel=0.3)


def test_senders_share_a_path():
    rates, queues = run(120, 2e5, lambda now: 0.1, senders=3)
    assert rates.min() > 2e5 / 10
    assert queues.max() < 0.5


@pytest.mark.parametrize("later", [0.12, 0.2, 0.6])
def test_a_route_that_gets_longer_is_not_taken_for_a_queue_for_ever(later):
    rates, _ = run(40, 1e5, lambda now: 0.05 if now < 5 else later)
    assert rates[0] > 0.7e5


def test_it_stops_when_nothing_is_acknowledged():
    rates, _ = run(10, 1e6, lambda now: 0.1 if now < 4 else 1e3)
    assert rates[0] == 0
