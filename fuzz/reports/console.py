"""What commands print: tables, a campaign's progress, and the commands to type next."""

import json
import logging
import re
import shlex
import shutil
import sys
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from oracles.worker.process import progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MOST_REASONS = 3
_PLAIN_EVERY_SECONDS = 30


def printable(text: str) -> str:
    """Text from a case or a corpus, unable to drive the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def one_line(text: object, width: int = 200) -> str:
    line = " ".join(printable("" if text is None else str(text)).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns, of which the last is cut to fit a terminal."""
    cells = [[one_line(cell, 1000) for cell in row] for row in rows]
    lines = tabulate(cells, headers, disable_numparse=True).splitlines()
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 220
    if len(lines) > 1:
        lines[1] = lines[1][:width]
    return "\n".join(line if len(line) <= width else line[: width - 3] + "..." for line in lines)


def findings_table(findings: Iterable[dict[str, Any]]) -> str:
    """A campaign's findings, given as they are in JSON."""
    columns = "id", "severity", "verdict", "stage", "reference", "hits"
    rows = [[*(f[c] for c in columns), _age(f), f["title"]] for f in findings]
    return table([*(column.replace("_", " ") for column in columns), "known", "title"], rows)


def _age(finding: dict[str, Any]) -> str:
    if finding["known"]:
        return str(finding["known_as"] or "yes")
    return f"new, perhaps {finding['perhaps']}" if finding["perhaps"] else "new"


def compile_notes(counts: dict[str, Any]) -> list[str]:
    """What of a campaign's programs reached the compiler, from its counts as they are in JSON."""
    notes, screened = [], counts["screened"]
    if screened["programs"]:
        suspects = screened["confirmed"] + screened["refuted"]
        notes.append(
            f"Screened with no compile: {plural(screened['programs'], 'more program')} and "
            f"{plural(screened['calls'], 'operator call')}. "
            f"Real compiles bore out {screened['confirmed']:,} of {plural(suspects, 'suspect')}."
        )
    if launched := counts["kernels"]:
        inside = counts["kernels_in_graphs"]
        notes.append(f"{inside:,} of {plural(launched, 'launched kernel')} were in a graph.")
    if unreplayed := counts["skipped_cuda_graphs"]:
        programs = plural(unreplayed, "program")
        notes.append(f"No CUDA graph was replayed in {programs} that asked for one.")
    if replays := counts["cuda_graph_replays"]:
        notes.append(f"CUDA graphs were replayed {plural(replays, 'time')}.")
    for reason, programs in list(counts["break_reasons"].items())[:_MOST_REASONS]:
        notes.append(f"Graphs broke in {plural(programs, 'program')}: {one_line(reason, 140)}")
    for reason, programs in list(counts["declined"].items())[:_MOST_REASONS]:
        notes.append(f"In {plural(programs, 'program')}, {one_line(reason, 160)}")
    if others := sum(list(counts["declined"].values())[_MOST_REASONS:]):
        notes.append(f"It declines {plural(others, 'more program')}; --json has the reasons.")
    return notes


def command(*words: object) -> str:
    return shlex.join(["python", "-m", "fuzz", *map(str, words)])


def plural(count: int, noun: str) -> str:
    if count != 1:
        noun = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun}"


def show_progress() -> None:
    """Have long runs of a script say how far they are."""
    progress.setLevel(logging.INFO)
    progress.addHandler(logging.StreamHandler())


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path | None, result: dict[str, Any]) -> None:
    if path is not None:
        write_text(path, json.dumps(result, indent=2) + "\n")


class Progress:
    """A status line that rewrites itself on a terminal, and is a line now and then in a log."""

    def __init__(self) -> None:
        self._live = sys.stdout.isatty()
        self._logged_at = 0.0
        self._lock = threading.Lock()

    def status(self, seconds: float, text: str) -> None:
        with self._lock:
            if self._live:
                print(
                    f"\r{text[: shutil.get_terminal_size().columns - 1]}\x1b[K", end="", flush=True
                )
            elif seconds - self._logged_at >= _PLAIN_EVERY_SECONDS:
                self._logged_at = seconds
                print(text)

    def say(self, text: str) -> None:
        with self._lock:
            print("\r\x1b[K" * self._live + text)
