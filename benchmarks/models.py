"""Real architectures under `check`, `watch`, `explain` and `minimize`. Six need `transformers`.

| part | what it measures |
|---|---|
| `stock` | each model trains for three steps, in float32 and under bf16 autocast |
| `faults` | each model, with a fault in one operator, is explained and minimized |
| `watched` | each of the `stock` runs, and each of the `faults`, under `watch` |
| `minifier` | torch's own accuracy minifier gets the same faults |
| `scaling` | the time and memory of `check`, from 2 to 20 layers |
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from fuzz.cli import options
from fuzz.reports import markdown
from oracles.case import Case
from oracles.worker.spawning import ENVIRONMENT

_CASES = Path(__file__).resolve().parent / "cases"
_SCRIPT, _PATCH = _CASES / "train.py", _CASES / "scaled_operator.py"
_SECONDS = 300
_FAULTS = {
    "llama": "silu",
    "gpt2": "tanh_backward",
    "bert": "gelu_backward",
    "t5": "rsqrt",
    "vit": "gelu",
    "convnext": "native_layer_norm_backward",
    "resnet": "threshold_backward",
    "mobilenet": "hardswish",
    "encoder": "native_layer_norm",
    "unet": "leaky_relu_backward",
}


def _command(
    args: argparse.Namespace, words: list[object], script: list[str], operator: str = ""
) -> tuple[dict[str, Any], float, float]:
    """A command's first result, its seconds, and the peak MiB of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        report, started, peak = Path(folder, "result.json"), time.monotonic(), 0
        words += [_SCRIPT, "--device", args.device, "--jobs", args.jobs, "--json", report]
        words += ["--against", "none", "--timeout", _SECONDS]
        words += ["--memory", args.memory] * bool(args.memory)
        words += ["--patch", _PATCH] * bool(operator)
        process = psutil.Popen(
            [sys.executable, "-m", "fuzz", *map(str, words), "--", *script],
            env=os.environ | {"FAULTY_OPERATOR": operator},
            stdout=subprocess.DEVNULL,
        )
        while process.poll() is None:
            try:
                peak = max([peak, *(p.memory_info().rss for p in process.children(True))])
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.5)
        result = json.loads(report.read_text())["results"][0] if report.exists() else {}
    return result, time.monotonic() - started, peak / 2**20


def _stock(args: argparse.Namespace, words: str) -> list[object]:
    result, seconds, peak = _command(args, ["check"], words.split())
    said = "" if result["verdict"] == "pass" else result["detail"][-300:] or result["title"]
    return [words, result["verdict"], len(result["unjudged"]), round(seconds), round(peak), said]


def _fault(args: argparse.Namespace, model: str) -> list[object]:
    operator = _FAULTS[model]
    explained, explaining, _ = _command(args, ["explain", "--calls", 1], [model], operator)
    cause = explained.get("cause") or {}
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.py")
        words = ["minimize", "--calls", 1, "--time", _SECONDS, "-o", small]
        _, minimizing, _ = _command(args, words, [model], operator)
        lines = Case.read(small).lines if small.exists() else "none"
    named = cause.get("module"), cause.get("operator")
    return [model, operator, *named, round(explaining), lines, round(minimizing)]


def _watched(args: argparse.Namespace, words: str) -> list[object]:
    """Words that end in `faulty` get the model's fault."""
    script = words.removesuffix(" faulty").split()
    operator = _FAULTS[script[0]] if words.endswith("faulty") else ""
    with tempfile.TemporaryDirectory() as folder:
        report, started = Path(folder, "result.json"), time.monotonic()
        command = [
            "watch",
            "--json",
            report,
            "--corpus",
            folder,
            *["--patch", _PATCH] * bool(operator),
        ]
        command += ["--", sys.executable, _SCRIPT, *script]
        done = subprocess.run(
            [sys.executable, "-m", "fuzz", *map(str, command)],
            env=os.environ | {"FAULTY_OPERATOR": operator},
            capture_output=True,
        )
        results = json.loads(report.read_text())["results"]
        wrong = next((result for result in results if result["cause"]), None)
        lines = Case.read(Path(wrong["path"])).lines if wrong and wrong["path"] else ""
    named = f"{wrong['cause']['module']}, {wrong['cause']['operator']}" if wrong else ""
    unjudged = "; ".join(reason for result in results for reason in result["unjudged"])
    return [words, done.returncode, named, lines, round(time.monotonic() - started), unjudged[:200]]


def _minifier(args: argparse.Namespace, model: str) -> list[object]:
    """It first writes a launcher for the graph that fails, and that writes a smaller `repro.py`."""
    settings = {"TORCHDYNAMO_REPRO_AFTER": "aot", "TORCHDYNAMO_REPRO_LEVEL": "4"}
    environment = os.environ | ENVIRONMENT | {"FAULTY_OPERATOR": _FAULTS[model]}
    started, ending = time.monotonic(), "no launcher"
    with tempfile.TemporaryDirectory() as folder:
        # It tries each smaller graph in a new process, which has to have the fault too.
        shutil.copy(_PATCH, Path(folder, "sitecustomize.py"))
        environment |= {"PYTHONPATH": folder, "TORCHINDUCTOR_CACHE_DIR": f"{folder}/cache"}

        def run(extra: dict[str, str], *words: object) -> None:
            subprocess.run(
                [sys.executable, *map(str, words)],
                cwd=folder,
                env=environment | extra,
                capture_output=True,
                timeout=started + _SECONDS - time.monotonic(),
            )

        try:
            run(settings, _SCRIPT, model)
            for launcher in list(Path(folder).rglob("minifier_launcher.py"))[:1]:
                run({}, launcher)
                ending = "no repro.py"
        except subprocess.TimeoutExpired:
            ending = "out of time"
        for repro in list(Path(folder).rglob("repro.py"))[:1]:
            source = repro.read_text()
            calls = len(re.findall(r"= torch\.ops\.", source))
            late = ", out of time" * (ending == "out of time")
            ending = f"{sum(map(bool, source.splitlines()))} lines, {calls} calls{late}"
    return [model, _FAULTS[model], ending, round(time.monotonic() - started)]


_CHECKED = "model", "verdict", "unjudged results", "seconds", "peak MiB", "what differs"
_EXPLAINED = "model", "fault", "module", "operator", "seconds", "lines", "seconds to minimize"
_PARTS: dict[str, tuple[Callable[..., list[object]], list[str], tuple[str, ...]]] = {
    "stock": (_stock, [f"{m}{cast}" for m in _FAULTS for cast in ("", " --bf16")], _CHECKED),
    "faults": (_fault, list(_FAULTS), _EXPLAINED),
    "watched": (
        _watched,
        [f"{model}{how}" for how in (" faulty", " --bf16", "") for model in _FAULTS],
        ("model", "status", "named", "lines", "seconds", "unjudged"),
    ),
    "minifier": (_minifier, list(_FAULTS), ("model", "fault", "result", "seconds")),
    "scaling": (_stock, [f"llama --layers {count}" for count in (2, 5, 10, 20)], _CHECKED),
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=_PARTS)
    parser.add_argument(
        "models", nargs="*", help="default: all. `stock` also takes a pretrained one"
    )
    parser.add_argument("--parallel", type=options.whole_number(1), default=1, metavar="N")
    options.add(parser, "device", "jobs", "memory")
    parser.set_defaults(jobs=2)
    args = parser.parse_args()
    measure, everything, headers = _PARTS[args.part]

    def row(model: str) -> list[str]:
        cells = list(map(str, measure(args, model)))
        print(*cells, sep=" | ", file=sys.stderr, flush=True)
        return cells

    with ThreadPoolExecutor(args.parallel) as threads:
        print(markdown.table(headers, list(threads.map(row, args.models or everything))))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
