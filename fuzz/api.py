"""Generating, checking and replaying from Python. `fuzz` exports these names."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import generators
from corpus import BUNDLED, Corpus
from fuzz.kernels.hunt import Budget, hunt
from fuzz.kernels.subject import subjects_of
from fuzz.runner import Runner, Setup
from fuzz.triage.confirm import check_file, judge
from fuzz.triage.replay import replay_entry
from fuzz.values.result import Result, StrPath
from generators import plugins
from oracles.case import Case, InvalidCase
from oracles.target import Device, Target
from oracles.worker.limits import Limits


def generate(seed: int, index: int = 0, focus: Iterable[str] = generators.FAMILIES) -> str:
    """The source of one program of a seed's list."""
    return generators.generate(generators.Recipe(seed, index, tuple(focus))).source


class Checker:
    """A started target and its reference. Use it in a `with` block, from any number of threads."""

    def __init__(
        self,
        *,
        python: StrPath = sys.executable,
        device: str = "auto",
        against: StrPath = "fixed",
        patches: Iterable[StrPath] = (),
        jobs: int | None = None,
        timeout: float | None = None,
        backend: str = "",
    ) -> None:
        """The arguments are the command line's options. Raises `SetupError` if they cannot run."""
        target = Target(
            os.fspath(python), Device(device), tuple(Path(p).resolve() for p in patches), backend
        )
        self._runner = Runner(
            Setup(target, os.fspath(against), jobs, Limits.given(timeout)), isolated=True
        )

    def __enter__(self) -> "Checker":
        return self

    def __exit__(self, *exception: object) -> None:
        self._runner.close()

    def check(self, source: str) -> Result:
        """Judge the text of a case or a script. Raises `InvalidCase` if it is neither."""
        return Result.from_json(judge(self._runner, Case.parse(source)).to_json())

    def check_file(self, path: StrPath) -> Result:
        """Judge a file. One that cannot be read or is no case is `invalid`."""
        return Result.from_json(
            check_file(self._runner, Path(path)).to_json() | {"path": os.fspath(path)}
        )

    def check_kernel(
        self, path: StrPath, *, seconds: float | None = None, seed: int = 0
    ) -> list[Result]:
        """Judge the operations of a plugin file, as `kernel` does, and give their faults.

        Raises `InvalidCase` if the file is no plugin, or if an operation could not be judged.
        """
        try:
            subjects = subjects_of(plugins.read(Path(path)), Path(path))
        except plugins.InvalidPlugin as error:
            raise InvalidCase(str(error)) from None
        records = hunt(self._runner, subjects, seed, Budget.of(seconds, time.monotonic()))
        faults = [fault for record in records for fault in record.faults(strict=False)]
        if not faults and (doubts := [record.doubt for record in records if record.doubt]):
            raise InvalidCase(doubts[0])
        return [Result.from_json(f.judgement.to_json() | {"path": os.fspath(path)}) for f in faults]

    def replay(self, folder: StrPath = BUNDLED) -> list[Result]:
        """Run each readable entry of a corpus again."""
        corpus = Corpus(Path(folder))
        if not corpus.folder.is_dir():
            raise FileNotFoundError(f"{folder}: no such corpus")
        replays = self._runner.map(
            lambda e: replay_entry(self._runner, corpus, e), corpus.entries()
        )
        return [Result.from_json(replay.to_json()) for replay in replays]
