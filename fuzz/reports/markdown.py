"""Pieces of Markdown in which text from a case stays text."""

import re

from fuzz.reports import console


def escaped(text: str) -> str:
    """One line of Markdown that shows this text as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~#!@]", r"\\\g<0>", console.one_line(text, 1000))


def fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def table(headers: tuple[str, ...], rows: list[list[str]], escape: bool = True) -> str:
    lines = [
        headers,
        ["---"] * len(headers),
        *([escaped(cell) if escape else cell for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
