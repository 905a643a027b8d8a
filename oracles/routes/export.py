"""The routes of `torch.export` and of AOTInductor.

Their stages are the export with its saving and loading, the decompositions, and the package.
Uses the exception classes of Dynamo, of fake tensors and of symbolic shapes (torch 2.9 to 2.16).
"""

import contextlib
import functools
import re
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from oracles.probes.operators import operator_of
from oracles.routes.compilation import Context
from oracles.routes.exporter import Exporter, Refused
from oracles.routes.torch_compile import TorchCompile
from oracles.verdict import Stage

_BY_DESIGN = {
    r"^(GuardOnDataDependentSymNode|DataDependentOutputException|DynamicOutputShapeException)": (
        "a branch or a size depends on a tensor's values"
    ),
    r"^(Unsupported|UserError|UncapturedHigherOrderOpError)\b": "Dynamo cannot trace all of it",
    r"Cannot access data pointer|\.numpy\(\) is not supported|Cannot call numpy\(\)"
    r"|data is not allocated yet": "it reads a tensor's memory outside torch",
    r"is not a known type|not a valid output type|unsupported (input|output) type"
    r"|Unsupported (argument|output) type|in output, which is not a known"
    r"|register a serialized_type_name|No registered serialization name"
    r"|unrecognized type .* at output|^SyntaxError: .*<eval_with_key>(?s:.*)<(function|class) ": (
        "it takes or returns an object that is no pytree"
    ),
    r"is mutated in the forward method|Mutating module attribute|were assigned during export": (
        "it writes to a tensor that is neither an argument nor a buffer"
    ),
    r"aliased inputs that are mutated|duplicated inputs that are mutated": (
        "it writes to arguments that share memory"
    ),
    r"not currently supported with traceable tensor subclass": "it takes a tensor subclass",
    r"received a metadata mutation|requires gradients, and received a mutation": (
        "it changes an argument's shape, or writes to one that has a gradient"
    ),
}
"""What export says that it does not support, as patterns for `TYPE: MESSAGE`."""
_SAYS_SO = r"(not|n't) (yet |currently )?support"
_EXPORTING = [False]


class Export(TorchCompile):
    """Exports each callable, saves and loads it, decomposes it, and runs the result."""

    last = Stage.AOT
    packages = False

    @property
    def compile(self) -> Callable[..., Any]:
        return self._exporter

    @property
    def can_draw_as_eager(self) -> bool:
        return False  # the decompositions have no `fallback_random`

    @contextlib.contextmanager
    def uncached(self) -> Iterator[None]:
        """The only thing that these routes reuse unchecked is a package, for other strides."""
        with mock.patch.object(_Watched, "restrides", False):
            yield

    def leaves_open(self, path: str, aspect: str) -> bool:
        """A program is for inference, and a functional one may copy what eager mode shares."""
        is_copied = aspect in ("aliasing", "strides") and self.stage is not Stage.DYNAMO
        return is_copied or aspect == "requires_grad" or path.endswith(".grad")

    @functools.cached_property
    def _exporter(self) -> "_Watched":
        stages, hints = list(Stage), self.hints
        last = min(self.last, self._last_stage or self.last, key=stages.index)
        decompositions = "none" if last is Stage.DYNAMO else hints.decompositions
        if self.packages:  # which decomposes in its own way
            decompositions = "functional" if last is Stage.AOT else "none"
        exporter = _Watched(hints.strict, hints.saved, decompositions, last is Stage.INDUCTOR)
        exporter.route = self
        return exporter

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        self._exporter.takes_other_strides &= _Watched.restrides
        with contextlib.ExitStack() as stack:
            for name in ("backward", "grad"):
                stack.enter_context(_refused_outside_a_trace(name))
            try:
                yield
            finally:
                self.hit_cache = self._exporter.got_other_strides

    @contextlib.contextmanager
    def step(self, stage: Stage) -> Iterator[None]:
        """Time a step, and tell what torch refuses by design from what goes wrong."""
        self.stage = max(self.stage, stage, key=list(Stage).index)
        self.zero_signs_hold = self.stage is Stage.DYNAMO
        self._announce(self.stage)
        started, _EXPORTING[0] = time.monotonic(), True
        try:
            yield
        except Exception as error:
            if reason := _by_design(error, stage):
                raise Refused(reason) from error
            raise
        finally:
            self.seconds += time.monotonic() - started
            _EXPORTING[0] = False

    def note(self, program: Any) -> None:
        self.graphs += 1
        nodes = [n for m in program.graph_module.modules() for n in m.graph.nodes]
        self.operators.update(filter(None, map(operator_of, nodes)))
        dtypes = {getattr(node.meta.get("val"), "dtype", None) for node in nodes}
        self.widens_halves |= self.packages and bool(dtypes & {torch.float16, torch.bfloat16})


class AheadOfTime(Export):
    """Exports each callable, and runs the package that AOTInductor makes of it."""

    last = Stage.INDUCTOR
    packages = True


class _Watched(Exporter):
    """Tells its route of each step."""

    route: Export
    restrides = True

    def export(self, model: torch.nn.Module, inputs: tuple[Any, ...], dynamic: Any) -> Any:
        is_simple = model.is_plain and not model.parts and not self.route.exported_as
        is_all = dynamic and all(len(d) == t.dim() for d, t in zip(dynamic[0], inputs, strict=True))
        form = "dynamic" if is_all else "other" if dynamic else "static"
        self.route.exported_as = form if is_simple else "other"
        with self.route.step(Stage.DYNAMO), warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            program = super().export(model, inputs, dynamic)
        if any("side effects happened" in str(warning.message) for warning in said):
            raise Refused("it changes Python state, which an exported program does not do again")
        self.route.note(program)
        return program

    def reload(self, program: Any) -> Any:
        """`load` logs the real error, and raises one that is the same for all."""
        logged: list[BaseException | None] = []
        note = mock.patch(
            "torch.export.log.warning", lambda *_, **__: logged.append(sys.exc_info()[1])
        )
        with self.route.step(Stage.DYNAMO), note:
            try:
                return super().reload(program)
            except RuntimeError as error:
                raise next(filter(None, logged), error) from None

    def decompose(self, program: Any) -> Any:
        with self.route.step(Stage.AOT):
            return super().decompose(program)

    def package(self, program: Any, options: dict[str, Any]) -> Callable[..., Any]:
        with self.route.step(Stage.INDUCTOR):
            return super().package(program, options)


def _by_design(error: Exception, stage: Stage) -> str:
    """Why export refuses the program, if it says so."""
    said = f"{type(error).__name__}: {error} {getattr(error, 'text', '')}"
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    if stage is Stage.DYNAMO and any("/triton/runtime/" in file for file in files):
        return "it launches a Triton kernel, which only strict export sees"
    found = (reason for pattern, reason in _BY_DESIGN.items() if re.search(pattern, said))
    if reason := next(found, ""):
        return reason
    line = said.partition("\n")[0][:100]
    return line if stage is Stage.DYNAMO and re.search(_SAYS_SO, line) else ""


def _refused_outside_a_trace(name: str) -> Context:
    stock = getattr(torch.autograd, name)

    def differentiate(*args: Any, **kwargs: Any) -> Any:
        if not _EXPORTING[0]:
            raise Refused("it needs gradients, and this route is for inference")
        return stock(*args, **kwargs)

    return mock.patch.object(torch.autograd, name, differentiate)
