"""Recordings put together byte by byte, as docs/formats.md lays them out."""

import struct

import xxhash
import zstandard
from peers import envelope, read_recording
from tpctrack.v1 import envelope_pb2, event_pb2

FILE_HEADER = b"\x89TPC\r\n\x1a\n" + struct.pack("<II", 1, 0)


def record_header(checksum, envelope_bytes, body_bytes, compression=0):
    fields = struct.pack("<QIII", checksum, envelope_bytes, body_bytes, compression)
    return fields + struct.pack("<I", xxhash.xxh32_intdigest(fields))


def seal(head, body, compression=0):
    checksum = xxhash.xxh3_64_intdigest(body, xxhash.xxh3_64_intdigest(head))
    return record_header(checksum, len(head), len(body), compression) + head + body


def record(topic, body, compress=False, **fields):
    return seal(envelope(topic, **fields), zstandard.compress(body) if compress else body, int(compress))


END_MARK = seal(b"", b"")


def rewrite_results(source, target, change):
    """`change(number, event)` edits each result's message."""
    records = []
    for head, body in read_recording(source):
        if head.topic == envelope_pb2.TOPIC_RESULTS:
            change(head.event, event := event_pb2.Event.FromString(body))
            body = event.SerializeToString()
        records.append(seal(head.SerializeToString(), body))
    target.write_bytes(FILE_HEADER + b"".join(records) + END_MARK)


def as_first_release(_, event):
    for field in "beam", "mass", "charge_number", "collision", "collisions", "residuals":
        event.tracks.ClearField(field)


def record_starts(data):
    """Of a sound file. The last is that of the end mark."""
    starts = [len(FILE_HEADER)]
    while any(sizes := struct.unpack_from("<8xII", data, starts[-1])):
        starts.append(starts[-1] + 24 + sum(sizes))
    return starts


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]
