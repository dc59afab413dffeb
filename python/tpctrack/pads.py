"""Clusters by pad and time, between NumPy and the protocol's blocks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Columns, Table, check_lengths, given_column, packed_columns, packed_field, refuse_first
from .v1.clusters_pb2 import COLUMN_ENCODING_PADS, ClusterBlock, Readout
from .v1.event_pb2 import Event

PAD_CLUSTER = np.dtype([("id", "<u4"), ("slice", "<u4"), ("row", "<u4"), ("pad", "<f4"), ("time", "<f4"),
                        ("charge", "<f4")])
FLAGGED_PAD_CLUSTER = np.dtype([*PAD_CLUSTER.descr, ("pad_flags", "u1")])
MAX_FRAME_CLUSTERS = 1 << 27
# At 8 or 12 bytes each.
CLUSTERS_PER_MESSAGE = 1 << 22

# As in ClusterBlock.pad_clusters.
_RECORD = np.dtype([("time_and_flags", "<u4"), ("pad", "<u2"), ("charge", "<u2")])
_STEPS = 64
_TIME_BITS = 24
_ROW_BITS = 16
_TIME_MASK = (1 << _TIME_BITS) - 1
# Each column's steps to a unit, which are None for whole numbers, and the most steps that it may have.
_LIMITS = {"id": (None, 2**32 - 1), "slice": (None, 2**16 - 1), "row": (None, (1 << _ROW_BITS) - 1),
           "pad": (_STEPS, 2**16 - 1), "time": (_STEPS, _TIME_MASK), "charge": (1, 2**16 - 1), "pad_flags": (None, 15)}


def _steps(clusters: Columns, name: str) -> NDArray[Any] | None:
    """The column in the record's steps, if there is one."""
    if (values := given_column(clusters, name)) is None:
        return None
    per_unit, most = _LIMITS[name]
    # Halves go up, as in the program's own import.
    steps = values if per_unit is None else np.floor(values.astype(np.float64) * per_unit + 0.5)
    with np.errstate(invalid="ignore"):
        result: NDArray[Any] = steps.astype(np.min_scalar_type(most))
    wanted = f"a whole number from 0 to {most}" if per_unit is None else f"a number from 0 to {most / per_unit:.9g}"
    refuse_first((result != steps) | (result > most), name, values, f"not {wanted}")
    return result


def _checked_columns(clusters: Columns, slices: int) -> dict[str, NDArray[Any]]:
    columns = {name: column for name in _LIMITS if (column := _steps(clusters, name)) is not None}
    if missing := [name for name in _LIMITS if name not in ("id", "pad_flags") and name not in columns]:
        raise ValueError(f"clusters with a readout go by pad and time, but these lack the columns {', '.join(missing)}")
    count = len(columns["slice"])
    if count > MAX_FRAME_CLUSTERS:
        raise ValueError(f"there are {count} clusters, and the limit is {MAX_FRAME_CLUSTERS}")
    check_lengths(columns)
    refuse_first(columns["slice"] >= slices, "slice", columns["slice"], f"outside 0 to {slices - 1}")
    return columns


def _to_block(columns: dict[str, NDArray[Any]], members: NDArray[np.intp], **identity: Any) -> ClusterBlock:
    """`members` are indices, by row and time."""
    records = np.empty(len(members), _RECORD)
    records["time_and_flags"] = columns["time"][members]
    if "pad_flags" in columns:
        records["time_and_flags"] |= columns["pad_flags"][members].astype(np.uint32) << _TIME_BITS
    records["pad"], records["charge"] = columns["pad"][members], columns["charge"][members]
    block = ClusterBlock(encoding=COLUMN_ENCODING_PADS, row_counts=np.bincount(columns["row"][members]).tolist(),
                         pad_clusters=records.tobytes(), has_pad_flags="pad_flags" in columns, **identity)
    ids = (columns["id"][members] if "id" in columns else members).astype(np.int64)
    if (np.diff(ids) != 1).any():
        block.MergeFromString(packed_field(ClusterBlock.ID_FIELD_NUMBER, ids.astype("<u4").tobytes()))
    elif len(ids):
        block.first_id = int(ids[0])
    return block


def _members_of_blocks(columns: dict[str, NDArray[Any]], slices: int) -> Iterator[tuple[NDArray[np.intp],
                                                                                        dict[str, int]]]:
    by_slice = np.argsort(columns["slice"], kind="stable")
    edges = np.searchsorted(columns["slice"][by_slice], np.arange(slices + 1))
    for slice, (first, end) in enumerate(pairwise(edges)):
        members = by_slice[first:end]
        place = columns["row"][members].astype(np.int64) << _TIME_BITS | columns["time"][members]
        members = members[np.argsort(place, kind="stable")]
        parts = np.split(members, range(CLUSTERS_PER_MESSAGE, len(members), CLUSTERS_PER_MESSAGE))
        for part, some in enumerate(parts):
            yield some, {"slice": slice, "part": part, "parts": len(parts) if len(parts) > 1 else 0}


def to_bodies(clusters: Columns, bz: float, readout: Readout, slices: int) -> list[bytes]:
    """Serialised Events, with blocks for every slice. Raises ValueError for a value that a record cannot hold."""
    columns = _checked_columns(clusters, slices)
    event = Event(bz=bz, readout=readout)
    if readout.continuous and not readout.frame_bins:
        event.readout.frame_bins = int(columns["time"].max(initial=0)) // _STEPS + 1
    head = event.SerializeToString()
    bodies, pieces, count = [], [head], 0
    for members, identity in _members_of_blocks(columns, slices):
        if count + len(members) > CLUSTERS_PER_MESSAGE:
            bodies.append(b"".join(pieces))
            pieces, count = [head], 0
        block = _to_block(columns, members, **identity)
        pieces.append(packed_field(Event.BLOCKS_FIELD_NUMBER, block.SerializeToString()))
        count += len(members)
    return [*bodies, b"".join(pieces)]


def from_pad_blocks(blocks: Sequence[ClusterBlock]) -> Table:
    """Block after block. The dtype is FLAGGED_PAD_CLUSTER if any block has flags, and otherwise PAD_CLUSTER."""
    flagged = any(block.has_pad_flags for block in blocks)
    table = np.zeros(sum(len(block.pad_clusters) for block in blocks) // _RECORD.itemsize,
                     FLAGGED_PAD_CLUSTER if flagged else PAD_CLUSTER)
    first = 0
    for block in blocks:
        count, rest = divmod(len(data := block.pad_clusters), _RECORD.itemsize)
        if rest or sum(block.row_counts) != count or len(block.id) not in (0, count):
            raise ValueError(f"slice {block.slice} has pad_clusters, row_counts and ids that do not fit together")
        records, rows = np.frombuffer(data, _RECORD), table[first:first + count]
        rows["id"] = (np.frombuffer(packed_columns(block)["id"], "<u4") if block.id
                      else block.first_id + np.arange(count))
        rows["slice"] = block.slice
        rows["row"] = np.repeat(np.arange(len(block.row_counts)), np.array(block.row_counts, np.int64))
        rows["pad"] = records["pad"] / _STEPS
        rows["time"] = (records["time_and_flags"] & _TIME_MASK) / _STEPS
        rows["charge"] = records["charge"]
        if block.has_pad_flags:
            rows["pad_flags"] = records["time_and_flags"] >> _TIME_BITS
        first += count
    return table
