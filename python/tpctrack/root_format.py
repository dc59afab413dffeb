"""ROOT files, through uproot. It reads TTrees and RNTuples, and writes a TTree."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import awkward
import numpy as np
import uproot

from .table_files import Batch, Column, StoredTable

_TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
# Of all its branches, as they are stored.
_BATCH_SIZE = "50 MB"


def _to_column(name: str, array: Any) -> Column:
    if array.fields or array.ndim > 2:
        raise ValueError(f"column {name} holds {array.type.content}, not a number or a list of numbers")
    counts = np.asarray(awkward.num(array)) if array.ndim == 2 else None
    return Column(awkward.to_numpy(array if counts is None else awkward.flatten(array)), counts)


def _places(tree: Any) -> dict[str, tuple[str, ...]]:
    """Each column's branch and, if that is a list of leaves such as "x/F:y/F", its leaf."""
    places: dict[str, tuple[str, ...]] = {}
    for name in tree.keys():
        branch = tree[name]
        leaves = [leaf.member("fName") for leaf in branch.member("fLeaves")] if isinstance(tree, uproot.TTree) else []
        if len(leaves) > 1:
            places.update((f"{name}.{leaf}", (name, leaf)) for leaf in leaves)
        else:
            places[name] = (name,)
    return places


def _ranges(tree: Any, branches: list[Any]) -> Iterator[tuple[int, int]]:
    """Of entries. They end where the stored pieces do, so that none is unpacked twice."""
    if isinstance(tree, uproot.TTree):
        edges = set.intersection(*(set(branch.entry_offsets) for branch in branches))
    else:
        edges = {cluster.num_first_entry for cluster in tree.cluster_summaries}
    least = max(tree.num_entries_for(_BATCH_SIZE), 1) if tree.num_entries else 1
    start = 0
    for edge in sorted(edges):
        if edge - start >= least:
            yield start, edge
            start = edge
    if start < tree.num_entries:
        yield start, tree.num_entries


def _array(branch: Any, start: int, stop: int) -> Any:
    try:
        return branch.array(entry_start=start, entry_stop=stop)
    except (ImportError, MemoryError, ValueError):
        raise
    except Exception as fault:
        # Each library of compression has an error of its own.
        raise OSError(f"branch {branch.name}: {fault}") from fault


def _read(tree: Any, places: dict[str, tuple[str, ...]], names: list[str]) -> Iterator[Batch]:
    branches = {places[name][0]: tree[places[name][0]] for name in names}
    for start, stop in _ranges(tree, list(branches.values())):
        arrays = {key: _array(branch, start, stop) for key, branch in branches.items()}
        yield {name: _to_column(name, reduce(getitem, places[name], arrays)) for name in names}


@contextmanager
def open_tables(path: Path) -> Iterator[dict[str, StoredTable]]:
    with path.open("rb") as stream, uproot.open(stream, array_cache=None) as file:
        tables = {}
        # A name without a cycle stands for its latest.
        for name, kind in file.classnames(cycle=False).items():
            tree = file[name] if kind in _TREE_CLASSES else None
            places = {} if tree is None else _places(tree)
            tables[name] = StoredTable(list(places), partial(_read, tree, places))
        yield tables


def write_table(path: Path, name: str, batches: Iterable[Batch]) -> None:
    with path.open("w+b") as stream, uproot.recreate(stream) as file:
        tree = None
        for batch in batches:
            arrays = {key: values if counts is None else awkward.unflatten(values, counts.astype(np.int64))
                      for key, (values, counts) in batch.items()}
            if tree is None:
                tree = file.mktree(name, {key: values.dtype if counts is None else f"var * {values.dtype}"
                                          for key, (values, counts) in batch.items()})
            if len(next(iter(arrays.values()))):
                tree.extend(arrays)
