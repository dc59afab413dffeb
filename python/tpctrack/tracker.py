"""The tracker in this process: clusters in, tracks back, without a daemon."""

import ctypes
import os
import threading
import time
import warnings
from weakref import WeakSet

from .arrays import Columns, typed_columns
from .conditions import check_conditions
from .distortions import DistortionMap
from .event import Event
from .hop import PROTOCOL_VERSION, File, random_id
from .pads import to_bodies
from .v1 import envelope_pb2 as wire
from .v1.clusters_pb2 import Readout


class FlaggedEventWarning(UserWarning):
    """The event was tracked, but its input looks wrong or tracks may be missing. Its `summary` has the details."""


_local_trackers: WeakSet[object] = WeakSet()


def _keep_inherited_trackers() -> None:
    """For good, even at exit. One that ends joins its threads, which a forked process lacks, and crashes or hangs."""
    for tracker in _local_trackers:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(tracker))


os.register_at_fork(after_in_child=_keep_inherited_trackers)


def _name_of(file: File | None) -> bytes | None:
    return None if file is None else os.fsencode(file)


class Tracker:
    """The arguments are the options of `tpctrack reco` that have the same names. A bad one raises ValueError, and a
    back end that cannot run here raises RuntimeError.

    Other Python threads run while it tracks. Calls of one Tracker take turns, so give each thread its own. Give each
    process its own too, since a fork copies neither a Tracker's threads nor its device.
    """

    def __init__(self, detector: File | None = None, *, config: File | None = None, field_map: File | None = None,
                 distortions: File | DistortionMap | None = None, backend: str | None = None,
                 threads: int | None = None, device: int | None = None, residuals: bool = False) -> None:
        try:
            from .lib.binding import LocalTracker
        except ModuleNotFoundError as error:
            raise ImportError("this copy of tpctrack has no Tracker for this Python; build it for this one, with "
                              "pybind11 and Python's headers installed") from error
        map_file = "" if isinstance(distortions, DistortionMap) else distortions
        self._tracker = LocalTracker(_name_of(config), _name_of(detector), _name_of(field_map), _name_of(map_file),
                                     backend, threads, device, residuals)
        _local_trackers.add(self._tracker)
        for warning in self._tracker.warnings:
            warnings.warn(warning, stacklevel=2)
        self._turn = threading.Lock()
        self._stream = random_id()
        self._next_number = 0
        self._conditions = wire.Envelope().conditions
        if isinstance(distortions, DistortionMap):
            self.change_conditions(distortions=distortions)

    @property
    def backend(self) -> str:
        return self._tracker.backend

    def track(self, clusters: Columns, bz: float, readout: Readout | None = None, *,
              number: int | None = None) -> Event:
        """With a readout, the clusters go by pad and time. `number` is by default the last one's plus 1.

        Raises ValueError for what a daemon would refuse, and RuntimeError if the back end fails.
        """
        with self._turn:
            envelope = wire.Envelope(version=PROTOCOL_VERSION, topic=wire.TOPIC_CLUSTERS, stream=self._stream, run=1,
                                     event=self._next_number if number is None else number, whole_event=True,
                                     timestamp_ns=time.time_ns(), conditions=self._conditions).SerializeToString()
            if readout is None:
                head, bodies, flags = self._tracker.track_columns(envelope, typed_columns(clusters), float(bz))
            else:
                head, bodies, flags = self._tracker.track_bodies(
                    envelope, to_bodies(clusters, bz, readout, self._tracker.slices))
            result = Event(wire.Envelope.FromString(head), *bodies)
            self._next_number = result.number + 1
        if flags:
            warnings.warn(f"event {result.number} is flagged: {flags}", FlaggedEventWarning, stacklevel=2)
        return result

    def change_conditions(self, *, drift_velocity: float | None = None,
                          distortions: DistortionMap | None = None) -> None:
        """They hold from the next event on. What is not given stays as it is."""
        check_conditions(drift_velocity, distortions)
        with self._turn:
            if distortions is not None:
                self._tracker.change_distortions(distortions.hash, distortions.body)
                self._conditions.distortions = distortions.hash
            if drift_velocity is not None:
                self._conditions.drift_velocity = drift_velocity
