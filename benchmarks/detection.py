"""How long a campaign takes to detect each fault planted in torch 2.11.0.

A fault is detected at the first finding that is not flaky and that torch passes without the fault.
Each gets a default campaign. With `--aimed`, an edit is given as a diff, which aims the campaign at
its lines. So does a diff of your own. No campaign grows programs from the bundled bugs.
The exit status is 1 if a fault is missed, and 2 if a campaign cannot run.
"""

import argparse
import contextlib
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks import planted
from benchmarks.edited_install import EditError, as_diff, check_edits, edited_install
from benchmarks.planted import EditFault, PatchFault

_CAMPAIGN_OPTIONS = {"time": "2m", "seed": "0"} | dict.fromkeys(
    ("jobs", "device", "focus", "timeout", "memory")
)
"""The options that are passed on to each campaign, with their defaults here."""


class CampaignError(Exception):
    """A campaign gave no result, so its fault is neither detected nor missed."""


@dataclass(frozen=True)
class Detection:
    name: str
    group: str
    area: str
    description: str
    seconds: float | None
    """None if the fault was missed."""
    programs: int
    title: str | None
    """Of the finding that detected the fault."""
    aimed_programs: int | None = None
    """If the campaign was aimed, how many programs ran the changed lines."""

    @property
    def time(self) -> str:
        return "missed" if self.seconds is None else f"{self.seconds:.0f}"


def detect(fault: EditFault | PatchFault, args: argparse.Namespace) -> Detection:
    """Run one campaign against this fault."""
    with tempfile.TemporaryDirectory() as folder, _planted(fault, args) as target:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "fuzz", *target, "--fail-on", "regression"]
        command += ["--no-minimize", "--no-bundled", "--exitfirst", "--corpus", f"{folder}/corpus"]
        command += ["--json", str(report)]
        command += [f"--{o}={value}" for o in _CAMPAIGN_OPTIONS if (value := getattr(args, o))]
        done = subprocess.run(command, capture_output=True, text=True, cwd=args.checkout)
        if done.returncode not in (0, 1, 2) or not report.exists():
            said = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
            raise CampaignError(f"{fault.name}: {said[-1]}")
        return detection_in(json.loads(report.read_text(encoding="utf-8")), fault)


@contextlib.contextmanager
def _planted(fault: EditFault | PatchFault, args: argparse.Namespace) -> Iterator[list[str]]:
    """The options that give a campaign a target with this fault, and a reference without it."""
    if isinstance(fault, EditFault) and args.aimed:
        with tempfile.TemporaryDirectory() as folder:
            (diff := Path(folder, "fault.diff")).write_text(
                as_diff(args.python, fault.edit), "utf-8"
            )
            yield ["--python", args.python, "--patch", str(diff), "--against", "stock"]
    elif isinstance(fault, EditFault):
        with edited_install(args.python, fault.edit) as python:
            yield ["--python", str(python), "--against", args.python]
    else:
        yield ["--python", args.python, "--patch", str(fault.patch), "--against", "stock"]


def detection_in(report: dict[str, Any], fault: planted.Fault) -> Detection:
    """What a campaign's JSON says of the fault that was planted for it."""
    regressions = [
        (finding["first_seconds"], finding["title"])
        for finding in report["findings"]
        if finding["reference"] == "pass" and finding["verdict"] != "flaky"
    ]
    seconds, title = min(regressions, default=(None, None))
    about = fault.name, fault.group, fault.area, fault.description
    aimed = (report.get("aim") or {}).get("programs")
    return Detection(*about, seconds, report["programs"], title, aimed)


def totals(detections: list[Detection]) -> dict[str, dict[str, int]]:
    """How many faults of each group were planted, and how many detected."""
    counts: dict[str, dict[str, int]] = {}
    for detection in detections:
        count = counts.setdefault(detection.group, {"detected": 0, "planted": 0})
        count["detected"] += detection.seconds is not None
        count["planted"] += 1
    return counts


def selected(args: argparse.Namespace) -> list[EditFault | PatchFault]:
    """The bundled faults that meet every criterion, and then the user's own patches."""
    own = [planted.patch_fault(path, "own", area="") for path in args.patch]
    bundled = planted.bundled()
    if own and not (args.names or args.group or args.area):
        bundled = []
    return [
        fault
        for fault in bundled
        if any(name in fault.name for name in args.names or [""])
        and fault.group in (args.group or [fault.group])
        and fault.area in (args.area or [fault.area])
    ] + own


def make_parser() -> argparse.ArgumentParser:
    areas = sorted({fault.area for fault in planted.bundled()})
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="only the faults whose names contain one of these")
    add("--group", "--half", action="append", choices=planted.GROUPS, help="repeatable")
    add("--area", "--family", action="append", choices=areas, help="repeatable")
    add("--patch", action="append", type=Path, default=[], help="repeatable: a fault of your own")
    add("--aimed", action="store_true", help="give each edit as a diff")
    add("--python", default=sys.executable, help="an interpreter with torch 2.11.0")
    add("--checkout", type=Path, help="run the campaigns of another copy of compile-fuzz")
    add("--parallel", type=int, default=1, help="campaigns at a time")
    add("--json", type=Path, help="write the result here too, after every campaign")
    for name, default in _CAMPAIGN_OPTIONS.items():
        add(f"--{name}", default=default, help="as for a campaign")
    return parser


def _write_json(path: Path | None, detections: list[Detection]) -> None:
    if path:
        result = {"faults": list(map(asdict, detections)), "totals": totals(detections)}
        path.write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    if args.parallel < 1:
        parser.error("--parallel must be 1 or more")
    detections: list[Detection] = []
    try:
        if not (faults := selected(args)):
            parser.error("no fault meets all of these criteria")
        check_edits(args.python, *(f.edit for f in faults if isinstance(f, EditFault)))
        _write_json(args.json, detections)
        with ThreadPoolExecutor(args.parallel) as threads:
            for detection in threads.map(lambda fault: detect(fault, args), faults):
                print(f"{detection.name}: {detection.time} {detection.title or ''}", flush=True)
                detections.append(detection)
                _write_json(args.json, detections)
    except (CampaignError, EditError, OSError, SyntaxError) as error:
        parser.exit(2, f"{error}\n")
    rows = [
        [d.name, d.group, d.description, d.time, d.programs, d.aimed_programs] for d in detections
    ]
    headings = "fault", "group", "slip", "seconds", "programs", "at the aim"
    print(f"\n{tabulate(rows, headings, 'github')}\n")
    for group, count in totals(detections).items():
        print(f"{group}: {count['detected']} of {count['planted']} detected")
    median = statistics.median(math.inf if d.seconds is None else d.seconds for d in detections)
    print(f"median, with a miss as endless: {median:.0f} s")
    return int(any(detection.seconds is None for detection in detections))


if __name__ == "__main__":
    raise SystemExit(main())
