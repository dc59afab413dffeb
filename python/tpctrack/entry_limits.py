"""Bounds an event's entries before it is parsed: an empty one takes 2 bytes to store and over 200 to hold."""

from collections.abc import Iterator
from itertools import chain

from .v1.event_pb2 import Event

# The most blocks that an event may have, and as many other fields.
_MAX_FIELDS = 2 << 16
_MAX_SUMMARY_BYTES = 2 << 20
# Protobuf's wire types, and the sizes of the fixed ones.
_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10


def _read_varint(body: bytes, at: int) -> tuple[int, int]:
    """Gives the value and where it ends."""
    value = 0
    for index, byte in enumerate(body[at:at + _MAX_VARINT_BYTES]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("its body is not a valid tpctrack.v1.Event")


def _fields(body: bytes) -> Iterator[tuple[int, int]]:
    """Gives each field's number and size."""
    at = 0
    while at < len(body):
        tag, at = _read_varint(body, at)
        number, wire_type = divmod(tag, 8)
        size = _FIXED_SIZES.get(wire_type, 0)
        if wire_type == _VARINT:
            _, at = _read_varint(body, at)
        elif wire_type == _DELIMITED:
            size, at = _read_varint(body, at)
        at += size
        yield number, size


def check_entries(*bodies: bytes) -> None:
    """Raises ValueError if the serialised Events together have more entries than any event."""
    summary_bytes = 0
    for count, (number, size) in enumerate(chain.from_iterable(map(_fields, bodies)), 1):
        summary_bytes += size if number == Event.SUMMARY_FIELD_NUMBER else 0
        if count > _MAX_FIELDS:
            raise ValueError(f"it has over {_MAX_FIELDS} blocks and other entries")
        if summary_bytes > _MAX_SUMMARY_BYTES:
            raise ValueError(f"its summary is over {_MAX_SUMMARY_BYTES} bytes")
