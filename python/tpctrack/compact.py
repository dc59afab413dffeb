"""Compact tracks, back into the columns of plain ones. proto/tpctrack/v1/tracks.proto describes both."""

import numpy as np

from .arrays import packed_field
from .v1.event_pb2 import Event
from .v1.tracks_pb2 import TrackParameters, Tracks

Body = bytes | memoryview

_PARAMETERS = 5
_FLAG_BITS = 3
_MAX_STEP_BYTES = 5


def _add_covariances(factors: bytes, helices: TrackParameters) -> None:
    rows, columns = np.tril_indices(_PARAMETERS)
    if len(factors) != 2 * len(rows) * len(helices.alpha):
        raise ValueError("the columns of the compact tracks differ in length")
    lower = np.zeros((len(helices.alpha), _PARAMETERS, _PARAMETERS))
    lower[:, rows, columns] = (np.frombuffer(factors, "<u2").astype("<u4") << 16).view("<f4").reshape(-1, len(rows))
    # Term by term, for the same bits as the program's own readers give.
    covariances = np.zeros((len(lower), len(rows)))
    for k in range(_PARAMETERS):
        covariances += lower[:, rows, k] * lower[:, columns, k]
    number = TrackParameters.COVARIANCE_FIELD_NUMBER
    helices.MergeFromString(packed_field(number, covariances.astype("<f4").tobytes()))


def _add_cluster_lists(packed: bytes, tracks: Tracks) -> None:
    data = np.frombuffer(packed, np.uint8)
    ends = np.flatnonzero(data < 0x80) + 1
    lengths = np.diff(ends, prepend=0)
    if lengths.sum() != len(data) or np.any(lengths > _MAX_STEP_BYTES):
        raise ValueError("a cluster's step in the compact tracks is cut off or too long")
    steps = np.zeros(len(ends), np.int64)
    for place in range(_MAX_STEP_BYTES):
        reaches = lengths > place
        steps[reaches] |= (data[(ends - lengths)[reaches] + place] & 0x7F).astype(np.int64) << 7 * place
    zigzag = steps >> _FLAG_BITS
    ids = np.cumsum(zigzag >> 1 ^ -(zigzag & 1)).astype("<u4")
    tracks.MergeFromString(packed_field(Tracks.CLUSTER_ID_FIELD_NUMBER, ids.tobytes()))
    tracks.cluster_flags = (steps & (1 << _FLAG_BITS) - 1).astype(np.uint8).tobytes()


def parse_body(body: Body) -> Event:
    """Compact tracks become its tracks, unless it has those too."""
    event: Event = Event.FromString(body)
    if event.HasField("compact_tracks") and not event.HasField("tracks"):
        compact, tracks = event.compact_tracks, event.tracks
        tracks.CopyFrom(compact.tracks)
        _add_covariances(compact.first_factor, tracks.first)
        _add_covariances(compact.last_factor, tracks.last)
        _add_covariances(compact.beam_factor, tracks.beam)
        _add_cluster_lists(compact.cluster_steps, tracks)
    event.ClearField("compact_tracks")
    return event
