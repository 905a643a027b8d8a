"""What `watch` costs a real model, and how soon it names a fault. Needs a GPU and transformers.

| row | what runs |
|---|---|
| `JOB` | 100 steps of `gpt2`, `llama` or `generate`, plainly |
| `JOB:watch` | the same under `watch` |
| `JOB:check` | its first step under `check --calls 1` |
| `JOB:first` | its first step, plainly |
| `JOB:forward`, `JOB:backward` | 2 steps under `watch`, with a slope 10% off in that pass |

Each row starts from empty compile caches. With `DETERMINISTIC=1`, the digests of the weights of a
plain row and a watched one should be equal.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.cli import options
from fuzz.reports import markdown
from oracles.case import Case

_CASES = Path(__file__).resolve().parent / "cases"
_HEADERS = "row", "status", "seconds", "in checks", "peak GiB", "digest", "named", "lines"
_ROWS = [f"{job}{how}" for job in ("gpt2", "llama", "generate") for how in ("", ":watch")]
_ROWS += [f"{job}:{wrong}" for job in ("gpt2", "llama") for wrong in ("forward", "backward")]
_ROWS += ["gpt2:first", "gpt2:check"]


def _command(row: str, folder: Path) -> list[object]:
    job, _, how = row.partition(":")
    script, fuzz = _CASES / "pretrain.py", [sys.executable, "-m", "fuzz"]
    report = ["--json", folder / "result.json"]
    if how == "check":
        return [*fuzz, "check", script, *report, "--calls", 1, "--", job]
    plain = [
        sys.executable,
        script,
        job,
        "--steps",
        {"": 100, "watch": 100, "first": 1}.get(how, 2),
    ]
    plain += ["--deterministic"] * bool(os.environ.get("DETERMINISTIC"))
    if how in ("", "first"):
        return plain
    patch = ["--patch", _CASES / "wrong_slope.py"] * (how != "watch")
    return [*fuzz, "watch", *report, *patch, "--corpus", folder / "corpus", "--", *plain]


def measure(row: str) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder, started = Path(name), time.monotonic()
        variables = {
            "TORCHINDUCTOR_CACHE_DIR": f"{name}/inductor",
            "TRITON_CACHE_DIR": f"{name}/triton",
        }
        done = subprocess.run(
            list(map(str, _command(row, folder))),
            env=os.environ | variables | {"WRONG_PASS": row.partition(":")[2]},
            capture_output=True,
            text=True,
        )
        seconds, report = time.monotonic() - started, folder / "result.json"
        results = json.loads(report.read_text())["results"] if report.exists() else []
        said = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"peak"')]
        wrong = next((result for result in results if result["cause"]), None)
        named = f"{wrong['cause']['module']}, {wrong['cause']['operator']}" if wrong else ""
        lines = Case.read(Path(wrong["path"])).lines if wrong and wrong["path"] else ""
    checks = sum(result.get("graph", {}).get("seconds", 0) for result in results)
    ending = [f"{said[0]['peak']:.1f}", said[0]["digest"]] if said else ["", ""]
    cells = [row, done.returncode, f"{seconds:.0f}", f"{checks:.1f}", *ending, named, lines]
    print(
        *cells,
        f"\n{done.stdout[-2000:]}{done.stderr[-2500:]}",
        sep=" | ",
        file=sys.stderr,
        flush=True,
    )
    return list(map(str, cells))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--parallel", type=options.whole_number(1), default=1, metavar="N")
    args = parser.parse_args()
    with ThreadPoolExecutor(args.parallel) as threads:
        print(markdown.table(_HEADERS, list(threads.map(measure, args.rows or _ROWS))))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
