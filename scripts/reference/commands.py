"""The commands, from what --help prints."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .markdown import code, prose, table

# CLI11 starts an option's description in this column, on the next line if the option itself reaches that far.
DESCRIPTION_COLUMN = 30


def help_of(program: Path, *command: str) -> list[str]:
    """Its paragraphs."""
    return subprocess.check_output([program, *command, "--help"], text=True).strip().split("\n\n")


def entries(text: str) -> list[str]:
    """Each line that is indented by two, with the deeper lines below it."""
    return re.findall(r"^  \S.*(?:\n   .*)*", text, re.MULTILINE)


def option_row(entry: str) -> list[str]:
    option, wrapped, meaning = entry.partition("\n")
    if not wrapped:
        option, meaning = entry[:DESCRIPTION_COLUMN], entry[DESCRIPTION_COLUMN:]
    option, _, default = option.strip().partition("=")
    required = option.endswith(" REQUIRED")
    name = option.removesuffix(" REQUIRED").replace(",", ", ")
    return [code(name), "required" if required else code(default), prose(meaning)]


def named_row(entry: str) -> list[str]:
    name, meaning = re.split("  +", entry.strip(), maxsplit=1)
    return [", ".join(map(code, name.split(", "))), prose(meaning)]


def section(program: Path, name: str) -> Iterator[str]:
    head, *paragraphs, example = help_of(program, name)
    summary, usage = head.splitlines()
    yield f"## {name}"
    yield f"{prose(summary)}. The call is {code(usage.removeprefix('Usage: '))}, as in:"
    yield "```\n" + example.removeprefix("Example:").strip() + "\n```"
    lists = [text for text in paragraphs if text.startswith(("Positionals:", "Options:"))]
    options = [entry for entry in entries("\n".join(lists)) if "--help" not in entry]
    yield table(["Argument", "Default", "Meaning"], map(option_row, options))
    for text in paragraphs[len(lists):]:
        yield table(["Name", "Meaning"], map(named_row, entries(text))) if text.startswith("  ") else prose(text)


def page(program: Path) -> Iterator[str]:
    listing = next(text for text in help_of(program) if text.startswith("Subcommands:"))
    summaries = dict(entry.split(maxsplit=1) for entry in entries(listing))
    yield "# Commands"
    yield ("This is what `tpctrack COMMAND --help` prints. The exit status is 0 for success, 2 for a wrong call or "
           "configuration, and 1 for any other failure.")
    yield table(["Command", "Job"], ([f"[{name}](#{name})", prose(job)] for name, job in summaries.items()))
    for name in summaries:
        yield from section(program, name)
