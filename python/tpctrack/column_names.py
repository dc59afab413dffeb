"""Finds the clusters' columns among the names that a file gives them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

ENTRY_COLUMNS = ("run", "event")
_NEEDED = ("slice", "row", "charge")
# A table has one of these or both, each perhaps with its flags.
_FORMS = {("x", "y", "z"): "readout_flags", ("pad", "time"): "pad_flags"}
_CLUSTER_COLUMNS = (*_NEEDED, *(name for form in _FORMS for name in form))
_KNOWN = (*ENTRY_COLUMNS, "id", *_CLUSTER_COLUMNS, *_FORMS.values())
_MAX_LISTED = 40

Renaming = Mapping[str, str | None]


class LackingColumns(ValueError):
    """The table is not one of clusters, or its columns have other names."""


def list_names(names: Sequence[str]) -> str:
    return ", ".join(names[:_MAX_LISTED]) + ", ..." * (len(names) > _MAX_LISTED) or "none"


def folded(name: str) -> str:
    """The same for all spellings of a name."""
    return "".join(name.lower().replace("_", "").split())


def check_renaming(renaming: Renaming) -> None:
    if unknown := [name for name in renaming if name not in _KNOWN]:
        raise ValueError(f"the keys of `columns` are {', '.join(_KNOWN)}, not {unknown[0]}; its values are the file's")


class _Finder:
    def __init__(self, stored: Sequence[str], renaming: Renaming) -> None:
        self._stored = stored
        self._renaming = renaming
        self._by_folded = defaultdict[str, list[str]](list)
        for name in stored:
            self._by_folded[folded(name)].append(name)

    def prefixes(self) -> list[str]:
        """What stands before any of the clusters' columns, such as "f" in fX or "clusters." in clusters.x."""
        return sorted({"", *(stored.removesuffix(name) for stored in self._by_folded for name in _CLUSTER_COLUMNS
                             if stored.endswith(name) and name not in self._renaming)})

    def matches(self, name: str, prefix: str) -> list[str]:
        if name in self._renaming:
            given = self._renaming[name]
            if given is None or given in self._stored:
                return [] if given is None else [given]
            if not (found := self._by_folded.get(folded(given)) or
                    [stored for stored in self._stored if stored.endswith(f"/{given}")]):
                raise LackingColumns(f"it has no column {given}, only {list_names(self._stored)}")
            return found
        starts = (prefix, "", "f") if name in ENTRY_COLUMNS else (prefix,)
        return next(filter(None, (self._by_folded.get(start + folded(name)) for start in starts)), [])

    def lacking(self, prefix: str) -> list[str]:
        """For the form of which it lacks the fewest."""
        return min(([name for name in (*_NEEDED, *form) if not self.matches(name, prefix)] for form in _FORMS),
                   key=len)


def find_columns(stored: Sequence[str], renaming: Renaming) -> dict[str, str]:
    """The file's name for each column that it has. Letter case, underscores and a common prefix do not matter."""
    finder = _Finder(stored, renaming)
    lacking = {prefix: finder.lacking(prefix) for prefix in finder.prefixes()}
    complete = [prefix for prefix, names in lacking.items() if not names]
    if not complete:
        names = min(lacking.values(), key=len)
        raise LackingColumns(f"it lacks the columns {', '.join(names)}, and has {list_names(stored)}; name them, as in "
                             f"columns={{'{names[0]}': 'ITS_NAME'}}")
    if len(complete) > 1 and "" not in complete:
        raise ValueError(f"it has clusters under each of the prefixes {list_names(complete)}; name one set in "
                         "`columns`")
    prefix = complete[0]
    wanted = [*ENTRY_COLUMNS, "id", *_NEEDED]
    for form, flags in _FORMS.items():
        wanted += [*form, flags] * all(finder.matches(name, prefix) for name in form)
    found = {name: matches for name in wanted if (matches := finder.matches(name, prefix))}
    for name, matches in found.items():
        if len(matches) > 1:
            raise ValueError(f"both {matches[0]} and {matches[1]} could be the column {name}; choose, as in "
                             f"columns={{'{name}': '{matches[0]}'}}")
    return {name: matches[0] for name, matches in found.items()}
