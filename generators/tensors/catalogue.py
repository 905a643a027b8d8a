"""The calls in the installed torch's own test tables, read once for each build and kept as data."""

import functools
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock  # torch depends on it

_READER = Path(__file__).with_name("read_tables.py")


@dataclass(frozen=True)
class Sample:
    """A tensor in a call."""

    shape: tuple[int, ...]
    dtype: str
    domain: str = "any"
    """For floats, a range that holds those of the table."""
    values: list[int] | None = None
    """For integers and booleans, which are often indices, the very ones of the table."""


@dataclass(frozen=True)
class Call:
    source: str
    """With `<0>`, `<1>` and so on for its samples. For a module, only the arguments."""
    samples: tuple[Sample, ...]
    constructor: str = ""
    dtypes: Sequence[str] = ()
    """Those that its float32 samples may have instead, on the CPU and on a GPU."""


@dataclass(frozen=True)
class Catalogue:
    operators: dict[str, list[Call]]
    modules: dict[str, list[Call]]


def cache_file() -> Path:
    """Where the tables of this build of torch are kept."""
    build = f"{torch.__version__} {torch.version.git_version}".encode()
    digest = hashlib.sha256(build + _READER.read_bytes()).hexdigest()[:16]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "compile-fuzz", "operators", f"{digest}.json")


@functools.cache
def catalogue() -> Catalogue:
    path = cache_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _read_tables(path)
    tables = json.loads(path.read_text())
    return Catalogue(*(_calls(tables[table]) for table in ("operators", "modules")))


def _read_tables(path: Path) -> None:
    """In a process of its own, since importing the tables freezes the flags of `torch.backends`."""
    partial = path.with_suffix(".partial")
    done = subprocess.run(
        [sys.executable, _READER, partial],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONHASHSEED": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise RuntimeError(f"cannot read the operator tables of torch {torch.__version__}: {cause}")
    partial.replace(path)


def _calls(table: dict[str, list[dict[str, Any]]]) -> dict[str, list[Call]]:
    def call(samples: list[dict[str, Any]], **fields: Any) -> Call:
        parsed = (Sample(tuple(sample.pop("shape")), **sample) for sample in samples)
        return Call(samples=tuple(parsed), **fields)

    return {name: [call(**fields) for fields in calls] for name, calls in table.items()}
