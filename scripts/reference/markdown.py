"""Plain text as Markdown."""

import re
from collections.abc import Iterable, Sequence

# Text in backticks; or an option, or a name with an underscore, which plain text leaves unmarked.
CODE = re.compile(r"(`[^`]*`|(?<![\w-])--[a-z][\w-]*|(?<![\w./*])[A-Za-z][\w.]*_[\w*]*(?:\.\w+)*)")


def prose(text: str) -> str:
    """On one line, with names as code, and nothing else taken for markup."""
    pieces = CODE.split(" ".join(text.split()))
    return "".join(code(piece.strip("`")) if index % 2 else re.sub(r"([*_<\\])", r"\\\1", piece)
                   for index, piece in enumerate(pieces))


def code(text: str) -> str:
    return f"`{text}`" if text else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Its cells are Markdown. Without rows it is empty."""
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if lines[1:] else ""
