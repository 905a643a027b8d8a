"""One operation of a plugin file, and how a call of it is put to the target."""

from dataclasses import dataclass
from pathlib import Path

from fuzz.runner import Runner
from fuzz.values.judgement import Judgement
from generators import plugins
from generators.kernel_cases.call import Call, case_source
from oracles.case import Case
from oracles.verdict import Verdict


@dataclass(frozen=True)
class Subject:
    text: str
    """That of the whole file."""
    path: Path | None
    operation: plugins.Operation

    @property
    def name(self) -> str:
        return self.operation.launcher

    def judged(self, runner: Runner, call: Call, *, fresh: bool = False) -> Judgement:
        source = case_source(self.text, self.path.name if self.path else "", self.operation, call)
        case = Case.parse(source, self.path)
        return Judgement(case, runner.run(case, fresh=fresh))


@dataclass(frozen=True)
class Fault:
    """A call that fails."""

    call: Call
    judgement: Judgement
    minimized: bool = False


def subjects_of(text: str, path: Path | None = None) -> list[Subject]:
    return [Subject(text, path and path.resolve(), each) for each in plugins.operations(text)]


def fails(judgement: Judgement) -> bool:
    """A timeout does not count: large sizes are tried until they are too slow."""
    return judgement.verdict in (Verdict.WRONG, Verdict.CRASH)
