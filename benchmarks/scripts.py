"""Runs the scripts of `show --format script` on plain torch, and again with each bug's fix.

Each is piped to `python -`. It should fail where its entry is recorded to fail on that release, and
pass with the fix. The exit status is 1 if one does not. Without a GPU, a script that asks for one
is left out, and one that prefers it may pass.
"""

import argparse
import collections
import contextlib
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus import Corpus, Entry, Record
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reports import entries, fixes, markdown, repro, stored
from oracles import diffs
from oracles.verdict import Verdict

_SECONDS = 300
_DESCRIBES = """\
import json, platform, torch
print(json.dumps([torch.__version__, platform.python_version(), torch.cuda.is_available()]))
"""
_PATCHED = f"""\
import pathlib, runpy, sys
diffs = runpy.run_path({diffs.__file__!r}, run_name="__main__")
diffs["install"](diffs["patched_sources"]([pathlib.Path(sys.argv.pop())]))
exec(compile(sys.stdin.read(), "<stdin>", "exec"), globals())
"""


def run(python: str, script: str, diff: str = "") -> subprocess.CompletedProcess[str]:
    """Pipe a script to an interpreter with an empty compile cache, and the diff applied."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fix.diff").write_text(diff)
        words = ["-c", _PATCHED, "fix.diff"] if diff else ["-"]
        settings = {"TORCHINDUCTOR_CACHE_DIR": folder, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | settings
        try:
            return subprocess.run(
                [python, *words],
                input=script,
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(words, 1, "", "timed out")


def ending(entry: Entry, script: str, done: subprocess.CompletedProcess[str]) -> str:
    """`passes`, `fails` as recorded, or else the last line of a script that is merely broken."""
    if done.returncode == 0:
        return "passes"
    outcome, lines = stored.outcome_of(entry), script.splitlines()
    if outcome.verdict is Verdict.WRONG:
        shown = f'"<stdin>", line {len(lines)},' in done.stderr and "AssertionError" in done.stderr
    else:
        eager = [n for n, line in enumerate(lines, 1) if line.endswith("# works")]
        in_eager = any(f'"<stdin>", line {number}, in <module>' in done.stderr for number in eager)
        raised = re.findall(r"\w+Error", " ".join(entry.signatures))  # it differs among releases
        shown = not in_eager and any(kind in done.stderr for kind in [outcome.kind, *raised])
    return "fails" if shown else done.stderr.strip().rpartition("\n")[2][:200] or "dies"


def measure(python: str, build: Record, corpus: Corpus, entry: Entry) -> tuple[int, str, bool]:
    """The script's lines, what became of it, and whether that is as it should be."""
    script = entries.script(corpus, entry)
    lines = sum(bool(line.strip()) for line in script.splitlines())
    has_gpu = build.device == "cuda"
    if not has_gpu and (repro.NEEDS_GPU in script or 'device = "cuda"\n' in script):
        return lines, "needs a GPU", True
    record = entry.nearest_record(build)
    should_fail = bool(record and record.fails)
    ended = ending(entry, script, run(python, script))
    if ended == "passes" and should_fail and not has_gpu and repro.ANY_DEVICE in script:
        return lines, "passes on the CPU, and needs a GPU", True
    if ended == "passes":
        return lines, "passes" if should_fail else "passes, as this release does", not should_fail
    if ended != "fails":
        return lines, f"ends otherwise: {ended}", False
    with contextlib.suppress(fixes.NoDiff):
        ended = ending(entry, script, run(python, script, fixes.diff_of(entry, python)))
        return lines, f"fails, and with its fix {ended}", ended == "passes"
    return lines, "fails, and no fix fits", True


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", metavar="ID", help="default: the bundled high entries")
    parser.add_argument("--all", action="store_true", help="entries of every severity")
    parser.add_argument("--gpu-only", action="store_true", help="only scripts that name a GPU")
    parser.add_argument("--jobs", type=options.whole_number(1), default=2)
    options.add(parser, "python")
    args = parser.parse_args(words)
    try:
        located = Lookup(None).entries(args.ids)
    except options.UsageError as error:
        parser.error(str(error))
    chosen = [pair for pair in located if args.ids or args.all or pair[1].severity == "high"]
    chosen = [pair for pair in chosen if not args.gpu_only or '"cuda"' in entries.script(*pair)]
    version, python, has_gpu = json.loads(subprocess.check_output([args.python, "-c", _DESCRIBES]))
    build = Record(version, "cuda" if has_gpu else "emulated", "pass", python=python)
    results = []
    with ThreadPoolExecutor(args.jobs) as pool:
        measured = pool.map(lambda pair: measure(args.python, build, *pair), chosen)
        for (_, entry), (lines, said, is_right) in zip(chosen, measured, strict=True):
            print(
                f"{entry.id}: {lines} lines, {said}{'' if is_right else '  <- WRONG'}", flush=True
            )
            results.append((lines, said.partition(":")[0], is_right))
    counts = collections.Counter(said for _, said, _ in results)
    median = statistics.median(lines for lines, _, _ in results) if results else 0
    rows = [["scripts", str(len(results))], ["median lines that are not blank", f"{median:g}"]]
    rows += [[said, str(count)] for said, count in counts.most_common()]
    print(markdown.table((f"torch {version}, {'GPU' if has_gpu else 'CPU'}", "figure"), rows))
    return int(not all(is_right for _, _, is_right in results))


if __name__ == "__main__":
    raise SystemExit(main())
