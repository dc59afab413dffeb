"""Writes tracks as one table of a ROOT or Parquet file, with the columns of the tracks.csv that `export` writes."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Table, packed_columns
from .event import Event
from .helix import helix_columns, momentum
from .hop import File
from .table_files import Batch, Column, Format, format_to_write
from .tracker import FlaggedEventWarning
from .v1.envelope_pb2 import Envelope
from .v1.event_pb2 import EVENT_FLAG_NOT_TRACKED

_TREE = "tracks"
# Small events are gathered, since each basket or row group has a cost of its own.
_BATCH_TRACKS = 1 << 15
_BATCH_EVENTS = 1000
_TIMES = ("time", "sigma_time", "earliest_time", "latest_time")


def _picked(table: Table, *names: str) -> dict[str, NDArray[Any]]:
    return {name: table[name] for name in names}


def _batch_of(event: Event) -> Batch:
    tracks, count = event.tracks, len(event.tracks)
    beam = helix_columns(tracks["beam"], "beam_")
    columns: dict[str, NDArray[Any]] = {
        "event": np.full(count, event.number, np.uint64), "track": np.arange(count, dtype=np.uint32),
        **helix_columns(tracks["first"]), **helix_columns(tracks["last"], "last_"), **beam,
        "clusters": tracks["cluster_count"],
        **_picked(tracks, "chi2", "ndf", "flags", "dca_xy", "dca_z", "de_dx", "mass", "charge_number", "collision"),
        **dict(zip(("px", "py", "pz"), momentum(tracks["beam"], tracks["charge_number"]).T.astype(np.float32))),
        "sigma_dca_xy": beam["beam_sigma_y"], "sigma_dca_z": beam["beam_sigma_z"],
        **_picked(tracks, *_TIMES * event.is_frame),
        "run": np.full(count, event.run, np.uint64), "bz": np.full(count, event.bz, np.float32),
        "event_flags": np.full(count, event.summary.flags, np.uint32)}
    for axis in "xyz":
        # The index -1, of no collision, takes the NaN.
        columns[f"collision_{axis}"] = np.append(event.collisions[axis], np.float32("nan"))[tracks["collision"]]
    ids = np.frombuffer(packed_columns(event.message.tracks)["cluster_id"], "<u4")
    # A result may come without its lists.
    counts = tracks["cluster_count"] if len(ids) else np.zeros(count, np.uint32)
    return {**{name: Column(values) for name, values in columns.items()}, "cluster_ids": Column(ids, counts)}


def _tracked(events: Iterable[Event]) -> Iterator[Event]:
    are_frames = None
    for event in events:
        if not isinstance(event, Event):
            raise TypeError("write_tracks() takes whole results, as track() and read_recording() give them, not "
                            f"{type(event).__name__}")
        if event.summary.flags & EVENT_FLAG_NOT_TRACKED:
            warnings.warn(f"event {event.number} was not tracked: {event.summary.error}", FlaggedEventWarning)
            continue
        if not event.message.HasField("tracks"):
            raise ValueError(f"event {event.number} carries no tracks; is it a tracker's input?")
        if are_frames not in (None, event.is_frame):
            raise ValueError(f"event {event.number}: time frames and triggered events cannot share a table")
        are_frames = event.is_frame
        yield event


def _joined(batches: list[Batch]) -> Batch:
    def join(columns: list[Column]) -> Column:
        counts = [column.counts for column in columns if column.counts is not None]
        return Column(np.concatenate([column.values for column in columns]), np.concatenate(counts) if counts else None)

    return {name: join([batch[name] for batch in batches]) for name in batches[0]}


def _batches(events: Iterable[Event]) -> Iterator[Batch]:
    gathered: list[Batch] = []
    size = 0
    for event in _tracked(events):
        if size >= _BATCH_TRACKS or len(gathered) == _BATCH_EVENTS:
            yield _joined(gathered)
            gathered, size = [], 0
        gathered.append(_batch_of(event))
        size += len(event.tracks)
    yield _joined(gathered or [_batch_of(Event(Envelope(), b""))])


def _check_replaceable(path: Path, file_format: Format) -> None:
    """It may be the file with the clusters, to which its user hopes to add a tree."""
    if not path.exists() or path.stat().st_size == 0:
        return
    refusal = FileExistsError(f"{path} holds something other than tracks, which would be lost")
    try:
        with file_format.open_tables(path) as tables:
            holds_only_tracks = all({"track", "last_alpha"} <= set(table.columns) for table in tables.values())
    except (ValueError, OSError) as fault:
        raise refusal from fault
    if not holds_only_tracks:
        raise refusal


def write_tracks(path: File, events: Iterable[Event] | Event) -> None:
    """An entry for each track, as ROOT or Parquet by the name's ending. The file appears only once it is whole.

    It replaces an earlier file of tracks, and raises FileExistsError for any other.
    """
    file_format, path = format_to_write(Path(path)), Path(path).resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path.parent} is no folder")
    _check_replaceable(path, file_format)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".tpctrack-") as folder:
        draft = Path(folder, path.name)
        file_format.write_table(draft, _TREE, _batches([events] if isinstance(events, Event) else events))
        draft.replace(path)
