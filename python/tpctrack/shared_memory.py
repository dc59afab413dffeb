"""A sender's bodies in memory that a daemon of the same node and user reads. v1.BodyHandle has the rules."""

import fcntl
import mmap
import os
from collections import defaultdict
from collections.abc import Hashable

from .hop import random_id
from .v1.envelope_pb2 import BodyHandle

# Addresses only: a page costs memory once it has been touched.
_REGION_BYTES = 1 << 33
_F_SEAL_FUTURE_WRITE = 0x10


class SharedRegion:
    """For one session. The next needs another, since the daemon may still be reading this one."""

    def __init__(self) -> None:
        self._token = random_id()
        self._file = open(os.memfd_create(f"tpctrack-{self._token:016x}", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "r+b")
        os.fchmod(self._file.fileno(), 0o600)
        self._file.truncate(_REGION_BYTES)
        self._memory = mmap.mmap(self._file.fileno(), _REGION_BYTES)
        self._memory.madvise(mmap.MADV_DONTDUMP)
        fcntl.fcntl(self._file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | _F_SEAL_FUTURE_WRITE)
        # Blocks have powers of 2 as their sizes.
        self._free_offsets: defaultdict[int, list[int]] = defaultdict(list)
        self._lent: defaultdict[Hashable, list[tuple[int, int]]] = defaultdict(list)
        self._end = 0

    def lend(self, key: Hashable, body: bytes) -> BodyHandle | None:
        """The copy stays until `key` is released. None if the region is full."""
        size = 1 << (len(body) - 1).bit_length()
        if self._free_offsets[size]:
            offset = self._free_offsets[size].pop()
        elif self._end + size <= _REGION_BYTES:
            offset, self._end = self._end, self._end + size
        else:
            return None
        self._memory[offset:offset + len(body)] = body
        self._lent[key].append((size, offset))
        return BodyHandle(process=os.getpid(), file=self._file.fileno(), token=self._token, offset=offset,
                          size=len(body))

    def release(self, key: Hashable) -> None:
        for size, offset in self._lent.pop(key, []):
            self._free_offsets[size].append(offset)

    def close(self) -> None:
        self._memory.close()
        self._file.close()
