"""Small time frames, their parts, and what must be equal in two results of one."""

import numpy as np
from peers import SLICES, read_recording
from recordings import END_MARK, FILE_HEADER, seal
from tpctrack.v1 import clusters_pb2, envelope_pb2, event_pb2

import tpctrack as client

FRAME = clusters_pb2.Readout(drift_velocity=0.516, continuous=True, frame_bins=1000)
RECORD = np.dtype([("time", "<u4"), ("pad", "<u2"), ("charge", "<u2")])


def simulate_frames(tpctrack, *options, file="events.tpc"):
    tpctrack("simulate", "--continuous", "--events", 2, "--collisions", 4, "--multiplicity", 20, "-o", file, *options)


def pad_block(slice, clusters=60, pad=30, time=300, **changes):
    """One cluster in each of the first rows, on a line that leaves the middle of the TPC at time 0."""
    records = np.zeros(clusters, RECORD)
    records["time"], records["pad"], records["charge"] = (time - np.arange(clusters)) * 64, pad * 64, 50
    columns = {"row_counts": [1] * clusters, "pad_clusters": records.tobytes(), "first_id": 1000 * slice}
    return clusters_pb2.ClusterBlock(slice=slice, **{"encoding": clusters_pb2.COLUMN_ENCODING_PADS, **columns,
                                                     **changes})


def pad_event(*changed, readout=FRAME):
    """`changed` take the places of their slices' blocks."""
    blocks = {slice: pad_block(slice) for slice in range(SLICES)} | {block.slice: block for block in changed}
    return event_pb2.Event(bz=0.5, readout=readout, blocks=blocks.values())


def split_into_parts(source, target, mark_last=True):
    """Each event becomes a message of its truth, and then one for each block."""
    records = []
    for head, body in read_recording(source):
        if head.topic != envelope_pb2.TOPIC_CLUSTERS:
            records.append(seal(head.SerializeToString(), body))
            continue
        event = event_pb2.Event.FromString(body)
        parts = [event_pb2.Event(bz=event.bz, readout=event.readout, truth=event.truth),
                 *(event_pb2.Event(blocks=[block]) for block in event.blocks)]
        for part in parts:
            head.whole_event = mark_last and part is parts[-1]
            records.append(seal(head.SerializeToString(), part.SerializeToString()))
    target.write_bytes(FILE_HEADER + b"".join(records) + END_MARK)


def contents(event):
    """All of a result but what differs from run to run."""
    message = event_pb2.Event()
    message.CopyFrom(event.message)
    message.summary.ClearField("seconds")
    message.summary.ClearField("stages")
    return message.SerializeToString()


def contents_of(path):
    return {event.number: contents(event) for event in client.read_recording(path)}
