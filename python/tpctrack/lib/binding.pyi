"""What component/binding/binding.cpp defines."""

from typing import Any

from numpy.typing import NDArray

# The envelope, the bodies, and the flags in words.
_Result = tuple[bytes, list[memoryview], str]

class LocalTracker:
    backend: str
    slices: int
    warnings: list[str]

    def __init__(self, config: bytes | None, detector: bytes | None, field_map: bytes | None,
                 distortions: bytes | None, backend: str | None, threads: int | None, device: int | None,
                 residuals: bool) -> None: ...
    def track_columns(self, envelope: bytes, columns: dict[str, NDArray[Any]], bz: float, /) -> _Result: ...
    def track_bodies(self, envelope: bytes, bodies: list[bytes], /) -> _Result: ...
    def change_distortions(self, hash: int, body: bytes, /) -> None: ...
