"""The settings, from the comments of the shipped configuration and the program's own ranges.

A comment belongs to the key or table below it, or beside it. An optional key or table is itself commented out."""

import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .markdown import code, prose, table

FILES = ["detectors/generic-12.toml", "daemon.toml", "tracking.toml"]
TABLE = re.compile(r"(?:# )?(\[+[\w.]+\]+)(?: +#.*)?")
KEY = re.compile(r"(?:# )?(\w+) = (.*?)(?: +# (.*))?")


@dataclass
class Table:
    comment: str
    values: dict[str, str] = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)


def read_tables(path: Path) -> dict[str, Table]:
    """By their headings. Of an array of tables, only the first."""
    tables: dict[str, Table] = {}
    current, key, above = Table(""), "", ""
    for line in path.read_text().splitlines():
        if heading := TABLE.fullmatch(line):
            current, above = Table(above), ""
            tables.setdefault(heading[1], current)
        elif entry := KEY.fullmatch(line):
            key = entry[1]
            current.values[key] = "[...]" if entry[2] == "[" else entry[2]
            current.meanings[key], above = above + (entry[3] or ""), ""
        elif line.startswith("#"):
            above += line[1:] + " "
        elif line.lstrip().startswith("#"):
            current.meanings[key] += line.lstrip()[1:]
        elif not line:
            above = ""
    return tables


def allowed(limits: dict[str, Any]) -> str:
    lowest, highest = (limits.get(end) for end in ("lowest", "highest"))
    if lowest is None:
        return ", ".join(map(code, limits.get("choices", [])))
    span = f"{lowest:.15g} or more" if highest is None else f"{lowest:.15g} to {highest:.15g}"
    return span + (", or -1" if limits.get("from_detector") else "")


def page(program: Path, config: Path) -> Iterator[str]:
    ranges = json.loads(subprocess.check_output([program, "config", "--ranges"]))
    yield "# Settings"
    yield ("`--config FILE` [lays your own TOML](../own-tpc.md#change-a-setting) over the files of "
           "[`config/`](../../config). An array replaces the default's whole array. Units are cm, GeV and tesla. "
           "`detector.file` names a built-in detector or a detector file. The values of `[detector]` below are those "
           "of `generic-12`, and a cut of -1 is taken from the detector, by the rule beside it.")
    explained: dict[str, str] = {}
    for file in FILES:
        if file == "tracking.toml":
            yield "## [tracking]"
        for heading, keys in read_tables(config / file).items():
            name = heading.strip("[]")
            yield f"{'###' if '.' in name else '##'} {heading}"
            yield prose(keys.comment)
            rows = []
            for key, value in keys.values.items():
                # Like tables, such as the rounds of seeding, explain their keys only once.
                explained[key] = keys.meanings[key] or explained.get(key, "")
                rows.append([code(key), code(value), allowed(ranges.get(f"{name}.{key}", {})), prose(explained[key])])
            if any(row[2] for row in rows):
                yield table(["Key", "Default", "Allowed", "Meaning"], rows)
            else:
                yield table(["Key", "Value", "Meaning"], ([key, value, meaning] for key, value, _, meaning in rows))
