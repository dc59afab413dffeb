"""Parquet files, through pyarrow."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from .table_files import Batch, Column, StoredTable

# Of one column.
_BATCH_VALUES = 1 << 20


def _is_list(kind: Any) -> bool:
    return isinstance(kind, pyarrow.ListType | pyarrow.LargeListType | pyarrow.FixedSizeListType)


def _leaves(array: Any, path: str) -> Iterator[tuple[str, Any, list[Any]]]:
    """Gives each column within records and lists, with the lengths of the lists round it, outermost first."""
    if isinstance(array, pyarrow.ExtensionArray):
        yield from _leaves(array.storage, path)
    elif isinstance(array, pyarrow.DictionaryArray):
        yield from _leaves(array.dictionary_decode(), path)
    elif isinstance(array, pyarrow.StructArray):
        for field, member in zip(array.type, array.flatten()):
            yield from _leaves(member, f"{path}.{field.name}" if path else field.name)
    elif _is_list(array.type):
        lengths = pyarrow.compute.list_value_length(array).fill_null(0)
        for name, values, inner in _leaves(array.flatten(), path):
            yield name, values, [lengths, *inner]
    else:
        yield path, array, []


def _to_column(name: str, values: Any, lengths: list[Any]) -> Column:
    if len(lengths) > 1:
        raise ValueError(f"column {name} holds lists of lists, not a number or a list of numbers")
    if values.null_count:
        raise ValueError(f"column {name} has missing values")
    return Column(values.to_numpy(zero_copy_only=False), lengths[0].to_numpy() if lengths else None)


def _read(file: Any, fields: dict[str, str], names: list[str]) -> Iterator[Batch]:
    for group in range(file.num_row_groups):
        sizes = file.metadata.row_group(group)
        most_values = max(sizes.column(index).num_values for index in range(sizes.num_columns))
        entries = max(_BATCH_VALUES * sizes.num_rows // max(most_values, 1), 1)
        for batch in file.iter_batches(entries, [group], list({fields[name] for name in names})):
            yield {name: _to_column(name, values, lengths) for field, array in zip(batch.schema.names, batch.columns)
                   for name, values, lengths in _leaves(array, field) if name in names}


@contextmanager
def open_tables(path: Path) -> Iterator[dict[str, StoredTable]]:
    with path.open("rb") as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        leaves = [(name, field.name) for field in file.schema_arrow
                  for name, _, _ in _leaves(pyarrow.nulls(0, field.type), field.name)]
        yield {"": StoredTable([name for name, _ in leaves], partial(_read, file, dict(leaves)))}


def _to_arrow(batch: Batch) -> Any:
    return pyarrow.table({name: values if counts is None else
                          pyarrow.LargeListArray.from_arrays(np.append(0, np.cumsum(counts, dtype=np.int64)), values)
                          for name, (values, counts) in batch.items()})


def write_table(path: Path, name: str, batches: Iterable[Batch]) -> None:
    tables = map(_to_arrow, batches)
    first = next(tables)
    with path.open("wb") as stream, pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
