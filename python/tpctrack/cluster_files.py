"""Reads clusters from ROOT trees and Parquet files, event by event."""

import warnings
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .column_names import ENTRY_COLUMNS, LackingColumns, Renaming, check_renaming, find_columns, list_names
from .hop import File
from .table_files import Batch, StoredTable, format_to_read

Clusters = dict[str, NDArray[Any]]
# A run and an event.
_Key = tuple[int, int]


def _choose(tables: dict[str, StoredTable], tree: str | None, renaming: Renaming) -> tuple[StoredTable, dict[str, str]]:
    """Gives the table of clusters, and its names for their columns."""
    trees = [name for name, table in tables.items() if table.columns]
    if tree is not None and tree not in trees:
        raise ValueError(f"it has no tree {tree}; its trees are: {list_names([name for name in trees if name])}")
    found, faults = {}, []
    for name in trees if tree is None else [tree]:
        try:
            found[name] = find_columns(tables[name].columns, renaming)
        except LackingColumns as fault:
            faults.append(f"tree {name}: " * bool(name) + str(fault))
    if len(found) > 1:
        raise ValueError(f"the trees {list_names(list(found))} all hold clusters; choose one with `tree`")
    if not found:
        raise ValueError("\n".join(faults) or "it has no tree")
    name, columns = found.popitem()
    return tables[name], columns


def _batches(table: StoredTable, columns: dict[str, str]) -> Iterator[Batch]:
    """Under the protocol's names."""
    for batch in table.read(list(dict.fromkeys(columns.values()))):
        for stored, (values, _) in batch.items():
            if values.dtype.kind not in "iuf" or values.ndim != 1 or isinstance(values, np.ma.MaskedArray):
                raise ValueError(f"column {stored} does not hold plain numbers")
        yield {name: batch[stored] for name, stored in columns.items()}


def _whole(name: str, values: NDArray[Any]) -> NDArray[np.uint64]:
    with np.errstate(invalid="ignore"):
        numbers = values.astype(np.uint64)
    for value in values[(numbers != values) | (values < 0)][:1]:
        raise ValueError(f"{name} is {value}, not a whole number of at least 0")
    return numbers


def _keys_of(batch: Batch, entries: int) -> tuple[list[_Key], NDArray[np.intp]]:
    """Gives the batch's events in the order of their first entries, and each entry's index in that list."""
    for name in ENTRY_COLUMNS:
        if name in batch and batch[name].counts is not None:
            raise ValueError(f"column {name} holds lists; if each entry is an event, pass columns={{'{name}': None}}")
    run, event = (_whole(name, batch[name].values) if name in batch else np.zeros(entries, np.uint64)
                  for name in ENTRY_COLUMNS)
    starts = np.flatnonzero(np.append(True, (run[1:] != run[:-1]) | (event[1:] != event[:-1]))[:entries])
    indices: dict[_Key, int] = {}
    of_start = [indices.setdefault(key, len(indices)) for key in zip(run[starts].tolist(), event[starts].tolist())]
    return list(indices), np.repeat(np.array(of_start, np.intp), np.diff(starts, append=entries))


def _flattened(batch: Batch) -> tuple[Clusters, NDArray[Any]]:
    """Gives a value of each column for each cluster, and the number of clusters in each entry."""
    lists = {name: counts for name, (_, counts) in batch.items() if counts is not None and name not in ENTRY_COLUMNS}
    first, counts = next(iter(lists.items()), ("slice", np.ones(len(batch["slice"].values), np.intp)))
    for name, other in lists.items():
        if (other != counts).any():
            raise ValueError(f"the lists of {name} and of {first} differ in length")
    # One id for a whole list is that of something else.
    return {name: np.repeat(values, counts) if lists and name not in lists else values
            for name, (values, _) in batch.items()
            if name not in ENTRY_COLUMNS and not (name == "id" and lists and name not in lists)}, counts


def _by_entry(table: StoredTable, columns: dict[str, str]) -> Iterator[tuple[int, Clusters]]:
    """Each entry is an event."""
    entry = 0
    for batch in _batches(table, columns):
        clusters, counts = _flattened(batch)
        keys, key_of_entry = _keys_of(batch, len(counts))
        for key, end, count in zip(key_of_entry, np.cumsum(counts), counts):
            number = keys[key][1] if "event" in columns else entry
            yield number, {name: values[end - count:end] for name, values in clusters.items()}
            entry += 1


def _count_entries(table: StoredTable, columns: dict[str, str]) -> dict[_Key, int]:
    """Of each event, in the order of their first ones."""
    entries = defaultdict[_Key, int](int)
    last, stretches = None, 0
    for batch in _batches(table, {name: columns[name] for name in ENTRY_COLUMNS if name in columns}):
        keys, key_of_entry = _keys_of(batch, len(batch["event"].values))
        for key, count in zip(keys, np.bincount(key_of_entry)):
            entries[key] += count
        if keys:
            stretches += np.count_nonzero(np.diff(key_of_entry)) + (keys[0] != last)
            last = keys[key_of_entry[-1]]
    if stretches > len(entries):
        warnings.warn(f"entries with the same {columns['event']} lie apart, and are taken for one event; if they come "
                      "from several files that were joined, a column run must tell them apart")
    return entries


def _by_event(table: StoredTable, columns: dict[str, str]) -> Iterator[tuple[int, Clusters]]:
    """An event has many entries, which may lie anywhere. It is held only until it is whole and its turn has come."""
    due = _count_entries(table, columns)
    order = deque(due)
    pieces = defaultdict[_Key, list[Clusters]](list)
    for batch in _batches(table, columns):
        clusters, counts = _flattened(batch)
        keys, key_of_entry = _keys_of(batch, len(counts))
        key_of_cluster = np.repeat(key_of_entry, counts)
        members = np.split(np.argsort(key_of_cluster, kind="stable"),
                           np.cumsum(np.bincount(key_of_cluster, minlength=len(keys))))
        for key, entries, some in zip(keys, np.bincount(key_of_entry), members):
            pieces[key].append({name: values[some] for name, values in clusters.items()})
            due[key] -= entries
        while order and due[order[0]] == 0:
            key = order.popleft()
            yield key[1], _joined(pieces.pop(key))


def _joined(pieces: list[Clusters]) -> Clusters:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _events(table: StoredTable, columns: dict[str, str], may_be_one_event: bool) -> Iterator[tuple[int, Clusters]]:
    first = next(_batches(table, {"slice": columns["slice"]}), None)
    if first is None:
        return
    if first["slice"].counts is not None:
        yield from _by_entry(table, columns)
    elif "event" in columns:
        yield from _by_event(table, columns)
    elif may_be_one_event:
        yield 0, _joined([_flattened(batch)[0] for batch in _batches(table, columns)])
    else:
        raise ValueError(f"it lacks the column event, and has {list_names(table.columns)}; name it, as in "
                         "columns={'event': 'ITS_NAME'}, or give None there if all is one event")


def read_clusters(path: File, *, tree: str | None = None,
                  columns: Renaming | None = None) -> Iterator[tuple[int, Clusters]]:
    """Gives each event's number and its clusters, in the file's order. Raises ValueError if that is unclear.

    An entry of the file is a cluster, or holds lists for a slice or an event. `columns` gives the file's name for a
    column, as in {"charge": "fQ"}, or None to pass over the column of that name. A path such as "run.root:clusters"
    names a tree too.
    """
    path, renaming = Path(path), columns or {}
    check_renaming(renaming)
    # As uproot and ROOT's own tools take it.
    stem, colon, inside = str(path).rpartition(".root:")
    if colon and tree is None and not path.exists():
        path, tree = Path(f"{stem}.root"), inside
    file_format = format_to_read(path)
    try:
        with file_format.open_tables(path) as tables:
            yield from _events(*_choose(tables, tree, renaming), may_be_one_event="event" in renaming)
    except ValueError as fault:
        raise ValueError(f"{path}: {fault}") from fault
    except OSError as fault:
        raise ValueError(f"{path} cannot be read, and may be cut off or damaged: {fault}") from fault
