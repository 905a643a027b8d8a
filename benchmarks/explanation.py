"""How well `explain` finds each function that was edited in a copy of the install.

It is given the fault's witness and the copy, with no patch and no reference.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.edited_install import edited_install
from benchmarks.planted import EditFault, edit_faults
from fuzz.cli import options
from fuzz.reports import markdown

_TOP = 5


@dataclass(frozen=True)
class Result:
    fault: EditFault
    rank: int | None
    """Of the edited function among the suspects, from 1."""
    subsystem: str
    seconds: float


def measure(fault: EditFault, args: argparse.Namespace) -> Result:
    with edited_install(args.python, fault.edit) as python, tempfile.TemporaryDirectory() as folder:
        report, started = Path(folder, "explained.json"), time.monotonic()
        words = ["explain", fault.witness, "--python", python, "--jobs", args.jobs]
        words += ["--device", "emulated", "--against", "none", "--json", report]
        subprocess.run([sys.executable, "-m", "fuzz", *map(str, words)], stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - started
        cause = json.loads(report.read_text())["results"][0]["cause"] or {}
    # An inner function is named by the one around it.
    hits = [f"{fault.edit.place}.".startswith(f"{name}.") for name in cause.get("functions", [])]
    result = Result(
        fault, hits.index(True) + 1 if any(hits) else None, cause.get("subsystem", ""), seconds
    )
    print(f"{fault.name}: rank {result.rank}, {result.subsystem}, {seconds:.0f} s", flush=True)
    return result


def _row(group: str, results: list[Result]) -> list[str]:
    found = [sum(0 < (r.rank or 0) <= top for r in results) for top in (1, _TOP, 10)]
    seconds = statistics.median(result.seconds for result in results)
    return [group, str(len(results)), *map(str, found), f"{seconds:.0f}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the faults of these names or groups")
    parser.add_argument("--parallel", type=options.whole_number(1), default=1, metavar="N")
    options.add(parser, "python", "jobs")
    parser.set_defaults(jobs=2)
    args = parser.parse_args()
    faults = [f for f in edit_faults() if not args.names or {f.name, f.group} & set(args.names)]
    if not faults:
        parser.error("no fault has such a name or group")
    with ThreadPoolExecutor(args.parallel) as threads:
        results = list(threads.map(lambda fault: measure(fault, args), faults))
    groups = dict.fromkeys(result.fault.group for result in results)
    rows = [_row(group, [r for r in results if r.fault.group == group]) for group in groups]
    headers = "group", "faults", "first", f"in the top {_TOP}", "in the top 10", "median seconds"
    print(markdown.table(headers, [*rows, _row("all", results)]))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
