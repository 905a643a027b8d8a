"""What an oracle says about one case on one target."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from oracles.cause import Site
from oracles.difference import Difference

BROKEN_PROMISE, EAGER_DTENSOR = "broken promise", "eager DTensor"
"""The kinds of an invalid case whose sides differ, and in which torch's own code is blamed."""
DECLINED = "declined"
"""The kind of a skipped case that a user's back end or launcher refuses on purpose."""
DEADLOCK = "deadlock"
"""The kind of a timeout in which the ranks of a case wait for each other."""
OVERFLOW = "overflow"
"""The kind of a kernel's failure on tensors that an offset of 32 bits cannot span."""
UNLOADABLE = "unloadable"
"""The kind of a kernel case whose file raises as it is loaded."""


class Verdict(str, enum.Enum):
    """How the compiled side fared against the eager side."""

    PASS = "pass"
    WRONG = "wrong"
    CRASH = "crash"
    GRAPH_BREAK = "graph-break"
    TIMEOUT = "timeout"
    FLAKY = "flaky"
    INVALID = "invalid"
    SKIPPED = "skipped"

    @property
    def fails(self) -> bool:
        """Whether this is a failure of the compiler whatever the reference says."""
        return self in (Verdict.WRONG, Verdict.CRASH, Verdict.TIMEOUT)

    @property
    def differs(self) -> bool:
        """Whether the compiled side did anything but agree with a sound eager side."""
        return self.fails or self is Verdict.GRAPH_BREAK


class Stage(str, enum.Enum):
    """How much of the compiler runs, least first."""

    DYNAMO = "dynamo"
    AOT = "aot"
    INDUCTOR = "inductor"
    BACKEND = "backend"
    """A back end that is not torch's own."""
    KERNEL = "kernel"
    """No compiler at all: a user's kernel, judged by itself."""

    @property
    def part(self) -> str:
        """The name of what runs in this stage."""
        names = {"dynamo": "Dynamo", "aot": "AOTAutograd", "inductor": "Inductor"}
        return (names | {"backend": "the case's back end", "kernel": "the kernel"})[self.value]

    @property
    def backend(self) -> str:
        """The `torch.compile` back end that stops after this stage. The last two have none."""
        return {"dynamo": "eager", "aot": "aot_eager", "inductor": "inductor"}[self.value]

    @property
    def export_step(self) -> str:
        """What runs in this stage on the routes that export."""
        steps = {"dynamo": "torch.export", "aot": "run_decompositions"}
        return steps.get(self.value, "AOTInductor")


@dataclass(frozen=True)
class Outcome:
    """A verdict and its evidence."""

    verdict: Verdict
    kind: str = ""
    """The exception's type, or what differs: `values`, `dtype`, `aliasing` and so on."""
    message: str = ""
    where: str = ""
    """The innermost torch function of a crash, or the path to the first result that differs."""
    detail: str = ""
    """A traceback, or both sides of each difference."""
    stage: Stage | None = None
    backend: str = ""
    """The name of the back end that went furthest."""
    own_backend: str = ""
    """The name of the user's back end, if the case was to go to one that it does not define."""
    exported_as: str = ""
    """Empty unless the case was exported: `static` or `dynamic` if that happened once, with tensors
    for its only arguments and no module, and else `other`."""
    in_case: bool = False
    """Whether a crash arose in the case's own code, and not in the compiler's."""
    needs_cache: bool = False
    """Whether a wrong result comes right once the compile caches are off."""
    gap: float = 0.0
    """The largest finite distance between elements that differ, in the first result that does."""
    differences: tuple[Difference, ...] = ()
    """The first few of a wrong result, those beyond torch's default tolerances first."""
    unjudged: tuple[str, ...] = ()
    """Paths of results that were not compared: left to rounding or chance, or unreadable."""
    judged_nothing: bool = False
    """Whether it passes with no result but those."""
    compiled: bool = False
    hit_recompile_limit: bool = False
    skipped_cuda_graphs: bool = False
    """Whether the case asks for CUDA graphs, on a device that has none."""
    cuda_graph_replays: int | None = None
    """If it asks for them, how often a recorded one ran again."""
    acted: tuple[str, ...] = ()
    """Those of the run's fixes that changed what torch did."""
    moved_off_gpu: bool = False
    """Whether the case is a script for a GPU, which ran on the emulated device instead."""
    graph_breaks: int = 0
    break_reasons: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    """Those in the captured graphs, each as `aten.silu`."""
    kernels: tuple[str, ...] = ()
    """The names of the Triton kernels that the eager side launched."""
    kernels_in_graphs: tuple[str, ...] = ()
    blocks: tuple[int, ...] = ()
    """For a kernel case, the block sizes of its kernels."""
    configs: int = 1
    """For a kernel case, the most autotune configs that one of its kernels has."""
    differentiated: bool = False
    """For a kernel case, whether the launcher gave a gradient."""
    notes: tuple[str, ...] = ()
    """What the verdict rests on, and what it leaves out."""
    steps: tuple[str, ...] = ()
    """The options, decompositions, passes and lowerings that were used, as names of switches."""
    sites: tuple[Site, ...] = ()
    """For a failure, each call in the captured graphs."""
    traced_lines: tuple[int, ...] = ()
    """The lines of the case that Dynamo traced, in the order that it first met them."""
    frames: tuple[str, ...] = ()
    """The functions of torch that an exception left, innermost first."""
    raised_at: int | None = None
    """The line of the case that Dynamo was tracing when it raised."""
    executed: tuple[str, ...] = field(default=(), repr=False)
    """If they were asked for, the lines of the compiler that ran, as `FILE:FUNCTION:LINE`."""
    aimed: Mapping[str, Sequence[int]] = field(default_factory=dict, repr=False, compare=False)
    """If they were asked for, the lines in and near a campaign's aim that ran, as `FILE:LINE`.
    Each has the lines of the case that the compiler was then working on, where those are known."""
    intended: str | None = None
    random_numbers: str = ""
    """If a failing case draws any, how its compiled side drew them: as `eager` or `inductor`."""
    winner: int = 0
    """Which autotune config won, counted in the order that the eager side met them."""
    reached: tuple[str, ...] = ()
    """Coverage points that the worker had not reported before."""
    seconds: dict[str, float] = field(default_factory=dict, compare=False)
    """The time of the `eager` runs, of the `back ends`, and of the rest of the `compiled` runs."""

    @property
    def is_anonymous(self) -> bool:
        """Whether it looks the same for many bugs, so that only its case tells which this is."""
        return self.verdict is Verdict.WRONG or (self.verdict is Verdict.CRASH and self.in_case)

    @property
    def in_own_backend(self) -> bool:
        return self.stage is Stage.BACKEND and bool(self.own_backend)

    @property
    def part(self) -> str:
        """The name of what runs in the stage that fails."""
        if self.in_own_backend:
            return f"the back end {self.own_backend}"
        stage = self.stage or Stage.DYNAMO
        return stage.export_step if self.exported_as else stage.part

    @property
    def untested(self) -> str | None:
        """Why no compiled result was compared with eager's. None if one was."""
        if self.verdict is Verdict.WRONG:
            return None
        if self.verdict is not Verdict.PASS:
            return f"its verdict is {self.verdict.value}"
        if self.hit_recompile_limit:
            return (
                "it hit the recompile limit, so later calls ran in eager mode; "
                "raise torch._dynamo.config.recompile_limit"
            )
        if not self.compiled:
            return "nothing was compiled; call what `compile` returns, with tensors"
        if self.judged_nothing:
            return "nothing was compared; return a result that depends on no tie, and on no noise"
        return None

    @property
    def beyond_default_tolerance(self) -> bool:
        """False for a wrong result that torch's own tests would accept."""
        return not self.differences or any(found.beyond_default for found in self.differences)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Outcome":
        parsed: dict[str, Any] = {k: tuple(v) for k, v in data.items() if isinstance(v, list)}
        parsed |= {
            "verdict": Verdict(data["verdict"]),
            "stage": data["stage"] and Stage(data["stage"]),
            "sites": tuple(Site(**site) for site in data["sites"]),
            "differences": tuple(map(Difference.from_json, data["differences"])),
        }
        return cls(**(data | parsed))
