"""A sender's conditions: which hold for an event, and when a map has to go ahead of it."""

import math
from bisect import bisect_right
from collections import deque
from typing import NamedTuple

from .distortions import DistortionMap
from .v1 import envelope_pb2 as wire

# A receiver keeps this many maps of a session.
_RECENT_MAPS = 4


def check_conditions(drift_velocity: float | None, distortions: DistortionMap | None) -> None:
    if drift_velocity is not None and not 0 < drift_velocity < math.inf:
        raise ValueError(f"the drift velocity is {drift_velocity}, not a positive number of cm a time bin")
    if not isinstance(distortions, DistortionMap | None):
        raise TypeError("distortions must be a tpctrack.DistortionMap")


class _Version(NamedTuple):
    first_event: int
    drift_velocity: float | None
    distortions: DistortionMap | None


class Schedule:
    def __init__(self) -> None:
        self._versions = [_Version(0, None, None)]
        self._lowest_change = 0
        self._sent_maps: deque[int] = deque(maxlen=_RECENT_MAPS)

    def change(self, first_event: int, drift_velocity: float | None, distortions: DistortionMap | None) -> None:
        if first_event < self._lowest_change:
            raise ValueError(f"conditions can change from event {self._lowest_change} at the earliest, since lower "
                             "numbers have been sent or have a change already")
        check_conditions(drift_velocity, distortions)
        last = self._versions[-1]
        self._versions.append(_Version(first_event, drift_velocity or last.drift_velocity,
                                       distortions or last.distortions))
        self._lowest_change = first_event + 1

    def forget_before(self, event: int) -> None:
        del self._versions[:max(self._index_of(event), 0)]

    def name_in(self, envelope: wire.Envelope) -> None:
        """For an event's envelope."""
        index = self._index_of(envelope.event)
        if index < 0:
            raise ValueError(f"event {envelope.event} is too late: conditions before event "
                             f"{self._versions[0].first_event} are forgotten")
        _, drift_velocity, distortions = self._versions[index]
        if drift_velocity is not None:
            envelope.conditions.drift_velocity = drift_velocity
        if distortions is not None:
            envelope.conditions.distortions = distortions.hash

    def fix_through(self, event: int) -> None:
        """No change may reach back to this event."""
        self._lowest_change = max(self._lowest_change, event + 1)

    def for_another_hop(self) -> "Schedule":
        """It follows this one's changes, and counts its own sent maps."""
        other = Schedule()
        other._versions = self._versions
        return other

    def open_session(self) -> None:
        self._sent_maps.clear()

    def map_due_before(self, envelope: wire.Envelope) -> tuple[wire.Envelope, bytes] | None:
        if not envelope.conditions.HasField("distortions") or envelope.conditions.distortions in self._sent_maps:
            return None
        distortions = self._versions[self._index_of(envelope.event)].distortions
        assert distortions is not None
        head = wire.Envelope(topic=wire.TOPIC_DISTORTION_MAP, stream=envelope.stream, run=envelope.run)
        head.conditions.distortions = distortions.hash
        return head, distortions.body

    def count_sent(self, head: wire.Envelope) -> None:
        self._sent_maps.append(head.conditions.distortions)

    def _index_of(self, event: int) -> int:
        return bisect_right(self._versions, event, key=lambda version: version.first_event) - 1
