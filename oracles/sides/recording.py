"""Records what each compiled call of a script returns, raises and changes.

The script gets torch's own `torch.compile`, and the objects that it makes. Only the function in
which each call begins is wrapped, by a hook in `_TorchDynamoContext` (torch 2.9 to 2.16).
"""

import collections
import contextlib
import functools
import inspect
import os
import re
import threading
import traceback
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import torch
from torch._dynamo import eval_frame
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from oracles.judge import threads
from oracles.judge.facts import UNREAD, Facts
from oracles.judge.subject import call_of
from oracles.probes import own_code
from oracles.sides.script_state import Digest, State, is_large, summary_of

LAST = "result[at the end]"
_STOCK = torch.compile
_MOST_BYTES = 1 << 29
_BYTES_OF_A_FACT = 300
_PASSES_ON = re.compile(
    r"torch(\.compiler|\._dynamo\.eval_frame|\.nn\.modules\.module)?|oracles\..*"
)


class Enough(BaseException):
    """The script need not go on."""


@dataclass
class Recording:
    """What one run of a script leaves for the next."""

    facts: Facts = field(default_factory=dict)
    gradients: dict[str, list[Any]] = field(default_factory=dict)
    """Those that arrived between two calls, one by one."""
    raised: dict[str, bool] = field(default_factory=dict)
    """By the name of each call, whether it raised."""
    recorded: int = 0
    """How many of the calls have facts. Later ones would take too much memory."""


class Recorder:
    """Only the outermost compiled call is recorded.

    A call is known by the lines of the user's that made it, so that a loop which runs for a time,
    and so more often on one side, does not shift the calls after it.
    """

    def __init__(
        self,
        instead: Callable[..., Any] | None,
        file: str,
        most_calls: int | None = None,
        leader: Recording | None = None,
        keeps_facts: bool = True,
    ) -> None:
        """`instead` gets each function, and gives what to call in place of the compiled one.

        With a `leader`, each tensor and gradient is recorded and then replaced by the leader's. So
        every call starts from the leader's state, and rounding never adds up over many steps.
        """
        self.recording = Recording()
        self.errors: dict[str, Exception] = {}
        """By the name of the call."""
        self._instead, self._file = instead, file
        self._most_calls, self._leader = most_calls, leader
        self._room = _MOST_BYTES if keeps_facts else 0
        self._calls: collections.Counter[str] = collections.Counter()
        self._inside: set[int] = set()
        """The threads that are within a compiled call."""
        self._latest, self._process = "", os.getpid()
        self._met, self._copies = WeakIdKeyDictionary(), WeakIdKeyDictionary()
        self._leaves: dict[str, torch.Tensor] = {}

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        stock = eval_frame._TorchDynamoContext.__call__

        def wrapping(context: Any, function: Any) -> Any:
            made = stock(context, function)
            compiles = isinstance(context, eval_frame.OptimizeContext)
            if compiles and isinstance(made, types.FunctionType) and not _is_torchs_own_call():
                return self.wrapped(made, made.__dict__.get("_torchdynamo_orig_callable", function))
            return made

        patched = torch.compile

        def compile(model: Any = None, **options: Any) -> Any:
            """What a patch has put round `torch.compile` is part of the compiled call."""
            if model is None:
                return functools.partial(compile, **options)
            made = patched(model, **options)
            return self.wrapped(made, model) if isinstance(made, types.FunctionType) else made

        with (
            mock.patch.object(eval_frame._TorchDynamoContext, "__call__", wrapping),
            mock.patch.object(
                torch, "compile", _STOCK if self._instead or patched is _STOCK else compile
            ),
        ):
            yield

    def wrapped(self, compiled: Callable[..., Any], original: Any) -> Callable[..., Any]:
        """A function that calls `compiled`, and records the call."""
        chosen = self._instead(original) if self._instead else compiled

        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling() or threading.get_ident() in self._inside:
                return chosen(*args, **kwargs)
            if self._process != os.getpid():  # only the script's own process is recorded
                return chosen(*args, **kwargs)
            if self._calls.total() == self._most_calls:
                raise Enough
            name, ending = self._next_name(), {}
            state = State(f"result[{name}]", original, args, kwargs) if self._room > 0 else None
            tracked = [t for t in tree_leaves((args, kwargs)) if state and _has_history(t)]
            versions = [tensor._version for tensor in tracked]
            self._inside.add(threading.get_ident())
            try:
                ending = {"returned": chosen(*args, **kwargs)}
                return ending["returned"]
            except Exception as error:
                ending, self.errors[name] = {"raised": error}, error
                raise
            finally:
                self._inside.remove(threading.get_ident())
                self.recording.raised[name], self._latest = (
                    "raised" in ending,
                    name if state else "",
                )
                intact = {id(t) for t, v in zip(tracked, versions, strict=True) if t._version == v}
                if state:
                    self._record(state.after(ending), intact)

        eval_frame.skip_code(call.__code__)
        functools.update_wrapper(call, compiled)
        if hasattr(compiled, "_torchdynamo_wrapper_id"):  # by which Dynamo knows its own wrappers
            vars(call)["_torchdynamo_wrapper_id"] = id(call)
        return call

    def _next_name(self) -> str:
        lines = [
            f"{'' if file == self._file else os.path.basename(file) + ':'}{line}"
            for frame, line in traceback.walk_stack(inspect.currentframe())
            if (file := frame.f_code.co_filename) == self._file or own_code.is_users(file)
            if file not in own_code.patches
        ]
        place = " from ".join(lines[:8])
        if thread := threads.number():
            place += f" in thread {thread}"
        self._calls[place] += 1
        return f"call {self._calls[place]} on line {place}"

    def _record(self, digest: Digest, intact: set[int]) -> None:
        """`intact` has the ids of the arguments that have a history, and were not written to."""
        self.recording.facts |= digest.facts
        self.recording.recorded += 1
        self._room -= _BYTES_OF_A_FACT * len(digest.facts)
        for path, _ in digest.iterators.values():
            self.recording.facts[path, UNREAD] = True
        own = _OwnValues()
        for path, tensor in digest.tensors.values():
            self._follow(path, tensor, own)
            path = path.removeprefix("result")
            if tensor.requires_grad and tensor not in self._met:
                self._met[tensor] = True
                if tensor.is_leaf:
                    self._leaves[path] = tensor
                # What a compiled call returned gets only a part of eager's gradient, by design.
                if tensor.is_leaf or id(tensor) in intact:
                    tensor.register_hook(functools.partial(self._add_gradient, path))

    def _follow(self, path: str, tensor: torch.Tensor, own: "_OwnValues") -> None:
        """Give the tensor the leader's elements. Equal copies, as of weights, share memory."""
        facts, key = self.recording.facts, (path, "values")
        if key not in facts:
            return
        led = self._leader.facts.get(key) if self._leader else None
        if _same(earlier := self._copies.get(tensor), facts[key]):
            facts[key] = earlier
        else:
            self._copies[tensor] = facts[key]
            self._room -= facts[key].nbytes
        if _fits(led, tensor) and not _same(led, facts[key]):
            with contextlib.suppress(RuntimeError):  # its elements may overlap
                tensor.data.copy_(led)
                if tensor.grad_fn or "['returned']" in path:  # a buffer may change unnoticed
                    own.add(tensor, facts[key], led)
        if self._leader and tensor.grad_fn:
            tensor.grad_fn.register_prehook(own.restore)

    def _add_gradient(self, path: str, gradient: torch.Tensor | None) -> torch.Tensor | None:
        """Record each as it arrives: the script may take it, or reset it, at once."""
        if gradient is None or self._inside or not self._latest:
            return None
        name = f"result[{self._latest}].<gradient of {path}>"
        if type(gradient) is not torch.Tensor:  # whose class only this process may have
            Digest(self.recording.facts).add(gradient, name)
            return None
        kept = summary_of(gradient) if is_large(gradient) else gradient.detach().clone()
        (arrived := self.recording.gradients.setdefault(name, [])).append(kept.cpu())
        self._room -= 2 * kept.numel() * kept.itemsize
        led = self._leader.gradients.get(name, [])[len(arrived) - 1 :] if self._leader else []
        follows = led and _fits(led[0], gradient) and not gradient.grad_fn
        return led[0].to(gradient.device, copy=True) if follows else None

    def finish(self) -> Recording:
        """The gradients that arrived between two calls count as their sum."""
        recording = self.recording
        sums = {name: sum(parts[1:], parts[0]) for name, parts in recording.gradients.items()}
        last = {f"{LAST}.<gradient of {path}>": leaf.grad for path, leaf in self._leaves.items()}
        is_whole = recording.recorded == len(recording.raised)
        for path, gradient in (sums | last if is_whole else sums).items():
            Digest(recording.facts).add(gradient, path)
        calls = dict.fromkeys(call_of(path) for path, _ in recording.facts)
        order = {call: number for number, call in enumerate(calls)}
        recording.facts = dict(
            sorted(recording.facts.items(), key=lambda f: order[call_of(f[0][0])])
        )
        self._leaves.clear()
        return recording


def _is_torchs_own_call() -> bool:
    """Whether torch compiles for itself, as it does for `torch.cond` in eager mode too."""
    homes = (
        str(f.f_globals.get("__name__")) for f, _ in traceback.walk_stack(inspect.currentframe())
    )
    return next((home for home in homes if not _PASSES_ON.fullmatch(home)), "").startswith("torch.")


class _OwnValues:
    """Gives a call's results their own elements back while its backward pass runs.

    That may read a result beside what was computed from it, such as logits and their maximum. With
    only one of the two replaced by the leader's, its error would be far beyond rounding.
    """

    def __init__(self) -> None:
        self._replaced: list[tuple[torch.Tensor, int, torch.Tensor, torch.Tensor]] = []
        self._restored = False

    def add(self, tensor: torch.Tensor, own: torch.Tensor, led: torch.Tensor) -> None:
        if not tensor.is_inference():  # which no backward pass can read
            self._replaced.append((tensor.detach(), tensor._version, own, led))

    def restore(self, gradients: object) -> None:
        if not self._restored:
            self._swap()
            torch.autograd.Variable._execution_engine.queue_callback(self._swap)

    def _swap(self) -> None:
        self._restored = not self._restored
        for tensor, version, own, led in self._replaced:
            if tensor._version == version:
                tensor.data.copy_(own if self._restored else led)


def _fits(other: Any, tensor: torch.Tensor) -> bool:
    described = ((t.shape, t.dtype, t.layout) for t in (other, tensor))
    return other is not None and len(set(described)) == 1


def _same(other: Any, values: torch.Tensor) -> bool:
    """Whether two copies are equal bit for bit."""
    if not _fits(other, values):
        return False
    return bool(torch.equal(*(t.contiguous().view(-1).view(torch.uint8) for t in (other, values))))


def _has_history(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.grad_fn is not None
