"""Checks that each edit's witness passes on torch 2.11.0 as installed, and fails with that edit.

The edit is made to a copy of the install, so only the fixes can tell that it is no bundled bug.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import planted
from benchmarks.edited_install import EditError, check_edits, edited_install


def checked(python: str | Path, cases: list[Path], device: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "fuzz", "check", *map(str, cases), "--python", str(python)]
        command += ["--device", device, "--against", "none", "--jobs", "1", "--json", str(report)]
        subprocess.run(command, stdout=subprocess.DEVNULL)
        if not report.exists():  # the command has said why
            raise SystemExit(2)
        results = json.loads(report.read_text(encoding="utf-8"))["results"]
    by_path = {Path(result["path"]): result for result in results}
    return [by_path[case] for case in cases]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the faults whose names contain one of these")
    parser.add_argument("--python", default=sys.executable, help="an interpreter with torch 2.11.0")
    parser.add_argument("--device", default="emulated")
    args = parser.parse_args()
    faults = [f for f in planted.edit_faults() if any(n in f.name for n in args.names or [""])]
    if not faults:
        parser.error("no edit has such a name")
    try:
        check_edits(args.python, *(fault.edit for fault in faults))
    except EditError as error:
        parser.error(str(error))
    shown = 0
    stock = checked(args.python, [fault.witness for fault in faults], args.device)
    for fault, without in zip(faults, stock, strict=True):
        with edited_install(args.python, fault.edit) as python:
            (edited,) = checked(python, [fault.witness], args.device)
        before, after, known = without["verdict"], edited["verdict"], edited["known_as"]
        said = f"{before} without the edit, {after} with it" + f", known as {known}" * bool(known)
        print(f"{fault.name}: {said}", flush=True)
        shown += before == "pass" and after in ("wrong", "crash") and not known
    print(f"{shown} of {len(faults)} witnesses show their fault as a new bug")
    return int(shown < len(faults))


if __name__ == "__main__":
    raise SystemExit(main())
