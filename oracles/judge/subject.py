"""What the judge judges: anything that it can run again, eagerly or compiled."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from oracles.judge.calls import untouched
from oracles.judge.facts import Facts
from oracles.judge.regions import RegionMode
from oracles.routes.compilation import Compilation, Compiled, Context
from oracles.verdict import Outcome, Stage

T = TypeVar("T")


@dataclass(frozen=True)
class Side:
    """What one run showed: its facts, or else a failure."""

    facts: Facts
    failure: Outcome | None = None
    generators: tuple[bytes, ...] = ()
    """The state of torch's random generators at the end."""


@dataclass(frozen=True, kw_only=True)
class CompiledSide(Side):
    """A run that was compiled, and how."""

    compilation: Compilation


class Subject(abc.ABC):
    """Each run starts from the same state, and with the random generators at `seed`."""

    exact = False
    """Whether its results involve no rounding."""
    records_calls = False
    """Whether its facts are those of one call after another, as `call_of` tells them apart."""
    has_ranks = False
    seed = 0
    follows_eager = False
    """If it records calls: whether each compiled one starts from the state that eager's did."""

    @abc.abstractmethod
    def eager(
        self,
        *contexts: Context,
        compile: Callable[..., Any] = untouched,
        launches: int | None = None,
    ) -> Side:
        """Run within these contexts, and with this in place of `torch.compile`.

        `launches` is how often an autotuner launches each config before it picks one.
        """

    @abc.abstractmethod
    def compiled(
        self,
        *contexts: Context,
        last_stage: Stage | None = None,
        around: Callable[[Compiled], Compiled] | None = None,
    ) -> CompiledSide:
        """Compile afresh, and run within these contexts. `around` wraps each compiled graph."""

    def eager_under(self, mode: RegionMode, *contexts: Context) -> Side:
        """Run eagerly, with a mode that alters the operators in what would have been compiled."""
        return self.eager(*contexts, mode.in_all_threads(), compile=mode.compile)

    def apart(self, work: Callable[[], T]) -> T:
        """Do some runs where they leave nothing behind, if a run by itself may."""
        return work()

    def start_over(self) -> None:
        """The next eager run is the one that later runs are held to."""
        self.follows_eager = False

    def aligned(self, side: Side, eager: Side) -> Facts:
        """A side's facts, made fit to be compared with those of an eager run."""
        return side.facts

    def refuses_options(self, failure: Outcome) -> bool:
        """Whether the compiler fails so on the subject's options, whatever it is to compile."""
        return False


def call_of(path: str) -> str:
    """The start of a recorded path, which names one call."""
    return path.partition("]")[0]


def is_gradient(path: str) -> bool:
    """Whether a recorded path is that of a gradient which arrived after its call."""
    return ".<gradient of " in path
