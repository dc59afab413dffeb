"""One of a run's several lossless sources, for scripts/chaos and the tests. As a program, it sends its share of a
recording once the file "begin" exists."""

import argparse
import csv
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tpctrack import DirectSender, DistortionMap, Sender, read_recording
from tpctrack.v1 import envelope_pb2 as wire
from tpctrack.v1.clusters_pb2 import ClusterBlock, Readout
from tpctrack.v1.event_pb2 import Event
from tpctrack.v1.run_pb2 import RunEnd, RunStart, Source

MAX_HELD_EVENTS = 4000
HELD_BACK_SHARE = 0.1  # of the events, which wait for the file "finish"
PAD_CLUSTER_BYTES = 8


class PartSource(Sender):
    """Nothing is sent but in exchange()."""

    number: int
    share: range

    def body_of(self, blocks: Sequence[ClusterBlock], bz: float = 0.5, readout: Readout | None = None) -> bytes:
        event = Event(bz=bz, readout=readout, blocks=[block for block in blocks if block.slice in self.share])
        for block in event.blocks:
            block.source = self.number
        return bytes(event.SerializeToString())

    def put(self, event: int, *bodies: bytes) -> None:
        self._hold(self._envelope(wire.TOPIC_CLUSTERS, event, 0), list(bodies))

    def end(self, events: int | None = None) -> None:
        self._ended = True
        end = RunEnd(sources=[self.number], events=events)
        self._hold(self._envelope(wire.TOPIC_RUN_END, 0), [end.SerializeToString()])


class LosslessSource(PartSource):
    """Source `number` of those whose slices `shares` lists."""

    _is_only_source = False

    def __init__(self, endpoint: str, number: int, shares: Sequence[range], stream: int, run: int = 1) -> None:
        super().__init__(endpoint, run=run)
        self.stream, self.number, self.share = stream, number, shares[number]
        self._held.clear()
        start = RunStart(sources=[Source(id=id, slices=share) for id, share in enumerate(shares)])
        self._hold(self._envelope(wire.TOPIC_RUN_START, 0), [start.SerializeToString()])
        self._open_session()


class DirectSource(DirectSender, PartSource):
    """The same, for a scheduler's farm."""

    def __init__(self, endpoint: str, number: int, shares: Sequence[range], stream: int) -> None:
        super().__init__(endpoint, stream=stream, shares=shares, source=number)
        self.number, self.share = number, shares[number]


def in_two_parts(block: ClusterBlock) -> tuple[ClusterBlock, ClusterBlock]:
    """A block of pad clusters: its inner rows, and its outer ones."""
    rows = len(block.row_counts) // 2
    inner = sum(block.row_counts[:rows])
    cut = inner * PAD_CLUSTER_BYTES

    def part(number: int, row_counts: list[int], clusters: bytes, ids: list[int], first_id: int) -> ClusterBlock:
        return ClusterBlock(slice=block.slice, part=number, parts=2, encoding=block.encoding, row_counts=row_counts,
                            pad_clusters=clusters, id=ids, first_id=first_id, has_pad_flags=block.has_pad_flags)

    return (part(0, block.row_counts[:rows], block.pad_clusters[:cut], block.id[:inner], block.first_id),
            part(1, [0] * rows + block.row_counts[rows:], block.pad_clusters[cut:], block.id[inner:],
                 block.first_id + inner))


def state_changes(source: Sender, table: Path) -> None:
    maps: dict[str, DistortionMap] = {}
    for row in csv.DictReader(table.read_text().splitlines()):
        name, velocity = row["distortions"], row["drift_velocity"]
        if name and name not in maps:
            maps[name] = DistortionMap(np.genfromtxt(table.parent / name, delimiter=",", names=True))
        source.change_conditions(drift_velocity=float(velocity) if velocity else None, distortions=maps.get(name),
                                 first_event=int(row["first_event"]))


def slices(text: str) -> range:
    first, last = text.split("-")
    return range(int(first), int(last) + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--to", required=True)
    parser.add_argument("--number", required=True, type=int)
    parser.add_argument("--shares", required=True, type=slices, nargs="+")
    parser.add_argument("--events", required=True, type=int, help="that the file holds")
    parser.add_argument("--rate", required=True, type=float, help="events a second, at most")
    parser.add_argument("--conditions", type=Path, help="a table of changes, in their order")
    parser.add_argument("--direct", action="store_true", help="--to names a scheduler")
    options = parser.parse_args()
    kind = DirectSource if options.direct else LosslessSource
    source: PartSource = kind(options.to, options.number, options.shares, stream=1)
    if options.conditions:
        state_changes(source, options.conditions)
    while not Path("begin").exists():
        source.exchange(0.01)
    due = time.monotonic()
    for count, event in enumerate(read_recording(options.file)):
        due = max(due + 1 / options.rate, time.monotonic() - 0.1)
        is_last = count >= (1 - HELD_BACK_SHARE) * options.events
        while (source.unacknowledged >= MAX_HELD_EVENTS or time.monotonic() < due
               or is_last and not Path("finish").exists()):
            source.exchange(0.01)
        blocks = [block for block in event.message.blocks if block.slice in source.share]
        messages = list(zip(*map(in_two_parts, blocks))) if event.is_frame else [tuple(blocks)]
        source.put(event.number, *(source.body_of(some, event.bz, event.readout) for some in messages))
        if count % 16 == 0:
            source.exchange()
    source.end(options.events)
    source.flush()
    source.close()


if __name__ == "__main__":
    main()
