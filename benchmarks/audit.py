"""Audits a finished campaign: whether each finding reproduces, how small it is, and the pace.

Give it the campaign's JSON, in the folder and with the target options of that campaign. It exits
with 1 if a finding does not reproduce. Whether a finding is a bug is for a reader to say.
"""

import argparse
import collections
import itertools
import json
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy

from corpus import Corpus
from fuzz.cli import options
from fuzz.reports import markdown, stored
from fuzz.runner import Runner
from fuzz.values.judgement import same_failure
from oracles.case import Case
from oracles.verdict import Outcome, Verdict

_REPRO_SECONDS = 600
_PACE_SECONDS = 300
_NOT_RAISED = "KernelFault", "dead worker"


def reproduce(runner: Runner, path: Path) -> str | None:
    """What shows the failure of the entry with this case: `repro.py`, or `check` in its stead."""
    failure = stored.outcome_of(Corpus(path.parent.parent).read(path.parent.name))
    target = runner.setup.target
    command = [target.python, *map(str, [path.with_name("repro.py"), *target.patches])]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_REPRO_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode == 2:
        case = Case.read(path)
        again = runner.run(case, failure.stage, fresh=True)
        failure = replace(failure, needs_cache=again.needs_cache)  # which no entry records
        return "check" if same_failure(case, failure, case, again) else None
    shown = done.returncode == 1 and _shows(failure, done.stdout, done.stderr)
    return "repro.py" if shown else None


def _shows(failure: Outcome, output: str, errors: str) -> bool:
    """A script that is merely broken exits with 1 too."""
    sides = {line.partition(":")[0] for line in output.splitlines()}
    if failure.verdict is Verdict.WRONG:
        return "compiled" in sides and "AssertionError" in errors
    raised = failure.verdict is not Verdict.TIMEOUT and failure.kind not in _NOT_RAISED
    return "eager" in sides and (failure.kind in errors or not raised)


def pace(timeline: Sequence[Sequence[float]], step: float = _PACE_SECONDS) -> list[int]:
    """Programs a minute in each whole step of so many seconds."""
    seconds, programs = [0.0, *(row[0] for row in timeline)], [0.0, *(row[1] for row in timeline)]
    ends = step * numpy.arange(seconds[-1] // step + 1)
    reached = numpy.interp(ends, seconds, programs)
    return [round(60 * (last - first) / step) for first, last in itertools.pairwise(reached)]


def _figures(campaign: dict[str, Any], ways: list[str | None]) -> dict[str, str]:
    found = campaign["findings"]
    lines = [Case.read(Path(finding["path"])).lines for finding in found]
    small = [count for count, finding in zip(lines, found, strict=True) if finding["minimized"]]
    seconds = [finding["minimize_seconds"] for finding in found if finding["minimize_seconds"]]
    count = collections.Counter(ways)
    return {
        "programs": f"{campaign['programs']:,} in {campaign['seconds']:,.0f} s",
        "invalid": str(campaign["invalid"]),
        "failures left unexamined": str(campaign["unexamined"]),
        "entries": str(len(found)),
        "reproduced by `repro.py`": str(count["repro.py"]),
        "reproduced by `check`, for lack of a GPU": str(count["check"]),
        "not reproduced": str(count[None]),
        "minimized": str(len(small)),
        "median lines of all entries": _median(lines),
        "median lines of those minimized": _median(small),
        "median seconds of a minimization": _median(seconds),
        "programs a minute, every five minutes": ", ".join(map(str, pace(campaign["timeline"]))),
    }


def _median(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.0f}" if values else ""


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=options.existing_file, help="the campaign's --json file")
    options.add(parser, *options.TARGET_OPTIONS)
    args = parser.parse_args(words)
    try:
        campaign = json.loads(args.result.read_bytes())
        paths, _ = [Path(finding["path"]) for finding in campaign["findings"]], campaign["timeline"]
    except (ValueError, LookupError, TypeError):
        parser.error(f"{args.result} is not the JSON of a campaign that ran programs")
    if missing := [path for path in paths if not path.is_file()]:
        parser.error(f"{missing[0]} is gone, or the campaign ran in another folder")
    ways = []
    with Runner(options.setup_from(args)) as runner:
        results = runner.map(lambda path: reproduce(runner, path), paths)
        for path, way in zip(paths, results, strict=True):
            print(f"{path.parent.name}: {way or 'NOT REPRODUCED'}", flush=True)
            ways.append(way)
    rows = [[name, figure] for name, figure in _figures(campaign, ways).items()]
    print(markdown.table(("", "figure"), rows, escape=False))
    return int(None in ways)


if __name__ == "__main__":
    raise SystemExit(main())
