"""What ROOT trees and Parquet files have in common. Each format's module needs a library that is optional."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from numpy.typing import NDArray


class Column(NamedTuple):
    """Of some entries. If each holds a list, the values are those of all the lists, and `counts` their lengths."""

    values: NDArray[Any]
    counts: NDArray[Any] | None = None


Batch = dict[str, Column]


class StoredTable(NamedTuple):
    columns: list[str]
    # Gives the named columns, some entries at a time.
    read: Callable[[list[str]], Iterator[Batch]]


class Format(Protocol):
    def open_tables(self, path: Path) -> AbstractContextManager[dict[str, StoredTable]]:
        """By name. What the file holds besides is listed as a table without columns."""

    def write_table(self, path: Path, name: str, batches: Iterable[Batch]) -> None:
        """There is at least one batch, and all have the same columns."""


def _load(extra: str, library: str) -> Format:
    try:
        return cast(Format, importlib.import_module(f".{extra}_format", __package__))
    except ModuleNotFoundError as error:
        raise ImportError(f"{extra} files need the package {library}, from conda-forge or pip ({error})") from error


def format_to_read(path: Path) -> Format:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"root":
        return _load("root", "uproot")
    if start == b"PAR1":
        return _load("parquet", "pyarrow")
    raise ValueError(f"{path} is neither a ROOT nor a Parquet file; read_recording() reads a recording, and the "
                     "command `tpctrack import` makes one from CSV")


def format_to_write(path: Path) -> Format:
    if path.suffix.lower() == ".root":
        return _load("root", "uproot")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _load("parquet", "pyarrow")
    raise ValueError(f"{path} must end in .root or .parquet")
