"""What the judge needs to know of any way to compile."""

import abc
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from oracles.case import Hints
from oracles.verdict import Stage

if TYPE_CHECKING:
    from oracles.probes.prefixes import Nodes

Context = AbstractContextManager[Any]
Compiled = Callable[..., Any]


class Compilation(abc.ABC):
    """One compiled side of a subject: how it is compiled, and what that came to."""

    hints = Hints()
    """Those of the subject, if it is a case."""
    twin_folder = ""
    """That of the `Route`."""

    def __init__(
        self,
        last_stage: Stage | None,
        announce: Callable[[Stage], None],
        nodes: "Nodes",
        around: Callable[[Compiled], Compiled] | None = None,
        instead: str = "",
    ) -> None:
        """`announce` is told of each stage before it runs. `around` wraps each compiled graph.

        `instead` is a back end to take the place of those that the subject names.
        """
        self._instead = instead
        self._last_stage, self._announce = last_stage, announce
        self._nodes, self._around = nodes, around
        self.stage = Stage.DYNAMO
        """The last stage that any graph was sent through."""
        self.backend = ""
        """The name of the back end that took it there."""
        self.own_backend = ""
        """The name of the user's back end, if one was asked for."""
        self.graphs = self.frames = 0
        """How many graphs reached a back end, and how many frames were traced."""
        self.operators: set[str] = set()
        self.graph_breaks: dict[str, int] = {}
        """How many there were, by their reason."""
        self.seconds = 0.0
        """The time spent in back ends."""
        self.zero_signs_hold = True
        self.widens_halves = False
        """Whether float16 or bfloat16 results may have been kept in float32."""
        self.hit_recompile_limit = False
        self.hit_cache = False
        self.fell_back = False
        """Whether a back end raised, after which Dynamo may have run the code in another way."""
        self.exported_as = ""
        """As in `Outcome`."""
        self.cuda_graph_replays: int | None = None
        """How often a recorded CUDA graph ran again. None if the subject asked for none."""

    def __getstate__(self) -> dict[str, Any]:
        """Only what it came to goes from one process to another."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    @abc.abstractmethod
    def compile(self) -> Callable[..., Any]:
        """What a subject calls, with the arguments of `torch.compile`."""

    @abc.abstractmethod
    def installed(self) -> Context:
        """The subject runs within this. The attributes are complete once it ends."""

    def leaves_open(self, path: str, aspect: str) -> bool:
        """Whether this route does not promise that a fact is as in eager mode."""
        return False

    @property
    @abc.abstractmethod
    def can_draw_as_eager(self) -> bool:
        """Whether `drawing_as_eager` is sure to be heeded."""

    @abc.abstractmethod
    def drawing_as_eager(self) -> Context:
        """A later compilation within this draws the same random numbers as eager mode."""

    @abc.abstractmethod
    def rounding_as_eager(self) -> Context:
        """A later compilation within this rounds to half precision wherever eager mode does."""

    @abc.abstractmethod
    def uncached(self) -> Context:
        """A later compilation within this takes no graph from a cache."""
