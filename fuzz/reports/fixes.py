"""An entry's built-in fix, and that fix as a diff for an installed torch."""

import subprocess
from pathlib import Path

import oracles
from corpus import Entry
from oracles.fixes.fix import Fix
from oracles.fixes.library import FIXES

_SECONDS = 120
_WRITES_DIFF = """\
import importlib.util, sys
init, name = sys.argv[1:]
sys.path[:] = filter(None, sys.path)  # the working folder may be a checkout of torch
spec = importlib.util.spec_from_file_location("oracles", init)  # alone: beside it may be a torch
sys.modules["oracles"] = importlib.util.module_from_spec(spec)
from oracles.diffs import DiffError
from oracles.fixes import library, sources
try:
    sys.stdout.buffer.write(sources.as_diff(library.FIXES[name]).encode())
except (sources.DoesNotFit, DiffError) as reason:
    sys.exit(str(reason))
"""


class NoDiff(Exception):
    """The message is one line that says why."""


def fix_of(entry: Entry) -> Fix | None:
    """A fix is named after the bundled bug that it cures, unless the entry names another."""
    names = entry.fixed_by, entry.known_as, entry.id
    return next((FIXES[name] for name in names if name in FIXES), None)


def diff_of(entry: Entry, python: str) -> str:
    """The fix for this interpreter's torch, which is read and never imported."""
    fix = fix_of(entry)
    if fix is None:
        raise NoDiff("it has no built-in fix")
    command = [python, "-B", "-c", _WRITES_DIFF, str(Path(oracles.__file__).resolve()), fix.name]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise NoDiff(f"{python} did not answer in {_SECONDS} s") from None
    diff = done.stdout.decode(errors="replace")
    if done.returncode or "\n+++ " not in diff:
        *_, reason = "it is no Python", *done.stderr.decode(errors="replace").strip().splitlines()
        raise NoDiff(f"the fix {fix.name} does not fit {python}: {reason}")
    return diff
