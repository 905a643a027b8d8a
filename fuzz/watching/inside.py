"""`fuzz.watch` and `fuzz.assert_same`, which check graphs in the caller's own process."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corpus import Corpus
from fuzz.values.result import Result, StrPath
from fuzz.watching.diagnosis import BLIND_SPOT, PIECES, diagnosed
from oracles.watch import summary
from oracles.watch.report import Order


@dataclass
class Seen:
    """What a watched block came to. It is filled in when the block ends."""

    results: list[Result] = field(default_factory=list)
    """One for each graph that ran: `pass`, `wrong`, or `skipped` if it could not be judged."""
    summary: str = ""
    """What is wrong, how much was checked, and what ran outside any graph."""


@contextlib.contextmanager
def watch(
    *, calls: int | None = None, every: int | None = None, corpus: StrPath | None = None
) -> Iterator[Seen]:
    """Check each graph that is compiled or run in the block, in this process and its threads.

    `calls` and `every` are the options of the `watch` command. Small cases are saved in `corpus`.
    """
    from oracles.watch.watcher import Watcher  # which imports torch

    for name, number in {"calls": calls, "every": every}.items():
        if number is not None and not (isinstance(number, int) and number > 0):
            raise ValueError(f"{name} must be a whole number of 1 or more, not {number!r}")
    store, seen = None if corpus is None else Corpus(Path(corpus)), Seen()
    if store:
        store.check_writable()
    with tempfile.TemporaryDirectory(prefix="compile-fuzz-") as folder:
        (pieces := Path(folder, PIECES)).mkdir()
        watcher = Watcher(Order.asked(calls, every, str(pieces)))
        try:
            with watcher.at_work():
                yield seen
        finally:
            found = diagnosed([watcher.report], (), store)
            seen.results += (Result.from_json(each.to_json()) for each in found)
            wrong = [
                f"{each.headline()}\n{each.findings()}" for each in found if each.graph.failure
            ]
            seen.summary = "\n".join([*wrong, *summary.lines([watcher.report]), BLIND_SPOT])


def assert_same(model: Any, /, *args: Any, **kwargs: Any) -> None:
    """Call a module or a function compiled, and check its graphs, forward and backward.

    It is compiled with torch's defaults, unless it is compiled already. No `.grad` changes. Raises
    `AssertionError` if a graph is wrong, or if one could not be judged.
    """
    from oracles.watch.trying import call_both_ways

    with watch(calls=sys.maxsize) as seen:
        call_both_ways(model, args, kwargs)
    if not seen.results:
        raise AssertionError(f"nothing was checked: no graph reached a compiler\n{seen.summary}")
    if any(result.verdict != "pass" for result in seen.results):
        raise AssertionError(seen.summary)
