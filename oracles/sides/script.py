"""Runs an ordinary script, and records what its compiled callables return, mutate and raise."""

import collections
import contextlib
import functools
import inspect
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from oracles.judge import threads
from oracles.judge.facts import UNREAD, Facts, Flattener
from oracles.judge.subject import call_of, is_gradient

_LAST = "result[at the end]"
_ENDING = "result[script]", "ending"


class ScriptExit(Exception):
    """The script ended itself with an error."""


class _Enough(BaseException):
    """The script has made as many calls as were asked for."""


class Recorder:
    """Stands in for `torch.compile`. Only the outermost compiled call is recorded.

    A call is known by the lines of the script that made it, so that a loop which runs for a time,
    and so more often on one side, does not shift the calls after it.
    """

    def __init__(
        self,
        compile: Callable[..., Any],
        file: str,
        most_calls: int | None = None,
        leader: "Recorder | None" = None,
    ) -> None:
        """With a `leader`, each tensor and gradient is recorded and then replaced by the leader's.

        So every call starts from the leader's state, and rounding never adds up over many steps.
        """
        self.facts: Facts = {}
        self.raised: dict[str, Exception] = {}
        """By the name of the call."""
        self._compile, self._file = compile, file
        self._most_calls, self._leader = most_calls, leader
        self._calls: collections.Counter[str] = collections.Counter()
        self._inside: set[int] = set()
        """The threads that are within a compiled call."""
        self._latest = ""
        self._met, self._copies = WeakIdKeyDictionary(), WeakIdKeyDictionary()
        self._leaves: dict[str, torch.Tensor] = {}
        self._gradients: dict[str, list[torch.Tensor]] = {}

    def compile(self, model: Any = None, **options: Any) -> Any:
        if model is None:
            return functools.partial(self.compile, **options)
        compiled = self._compile(model, **options)
        if isinstance(model, torch.nn.Module):
            return _Module(compiled, model, self)
        return functools.update_wrapper(self.recording(compiled, model), model, updated=())

    def recording(self, compiled: Callable[..., Any], original: Any) -> Callable[..., Any]:
        """A function that calls `compiled`, and records the call."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling() or threading.get_ident() in self._inside:
                return compiled(*args, **kwargs)
            if self._calls.total() == self._most_calls:
                raise _Enough
            name, ending = self._next_name(), {}
            given = {"args": args, "kwargs": kwargs, **_state_of(original)}
            tracked = [t for t in tree_leaves((args, kwargs)) if _has_history(t)]
            versions = [tensor._version for tensor in tracked]
            self._inside.add(threading.get_ident())
            try:
                ending = {"returned": compiled(*args, **kwargs)}
                return ending["returned"]
            except Exception as error:
                ending = {"raised": error}
                self.raised[name] = error
                raise
            finally:
                self._inside.remove(threading.get_ident())
                intact = {id(t) for t, v in zip(tracked, versions, strict=True) if t._version == v}
                self._record(name, ending | given, intact)

        return call

    def _next_name(self) -> str:
        stack = traceback.walk_stack(inspect.currentframe())
        lines = [str(line) for frame, line in stack if frame.f_code.co_filename == self._file]
        place = " from ".join(lines[:8])
        if thread := threads.number():
            place += f" in thread {thread}"
        self._calls[place] += 1
        return f"call {self._calls[place]} on line {place}"

    def _record(self, name: str, call: dict[str, Any], intact: set[int]) -> None:
        """Flatten now: the script may go on to change these values.

        `intact` has the ids of the arguments that have a history, and were not written to.
        """
        self._latest, flattener = name, Flattener(self.facts)
        flattener.add(call, f"result[{name}]")
        for path, _ in flattener.iterators.values():
            self.facts[path, UNREAD] = True
        own = _OwnValues()
        for path, tensor in flattener.tensors.values():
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
        key = path, "values"
        if key not in self.facts:
            return
        led = self._leader.facts.get(key) if self._leader else None
        same = (known for known in (led, self._copies.get(tensor)) if _same(known, self.facts[key]))
        self.facts[key] = self._copies[tensor] = next(same, self.facts[key])
        if _fits(led, tensor) and led is not self.facts[key]:
            with contextlib.suppress(RuntimeError):  # its elements may overlap
                tensor.data.copy_(led)
                if tensor.grad_fn or "['returned']" in path:  # a buffer may change unnoticed
                    own.add(tensor, self.facts[key], led)
        if self._leader and tensor.grad_fn:
            tensor.grad_fn.register_prehook(own.restore)

    def _add_gradient(self, path: str, gradient: torch.Tensor | None) -> torch.Tensor | None:
        """Record each as it arrives: the script may take it, or reset it, at once."""
        if gradient is None or self._inside:
            return None
        name = f"result[{self._latest}].<gradient of {path}>"
        (arrived := self._gradients.setdefault(name, [])).append(gradient.detach().clone())
        led = self._leader._gradients.get(name, [])[len(arrived) - 1 :] if self._leader else []
        return led[0].clone() if led and _fits(led[0], gradient) and not gradient.grad_fn else None

    def finish(self) -> Facts:
        """All the facts. The gradients that arrived between two calls count as their sum."""
        sums = {name: sum(parts[1:], parts[0]) for name, parts in self._gradients.items()}
        last = {f"{_LAST}.<gradient of {path}>": leaf.grad for path, leaf in self._leaves.items()}
        for path, gradient in (sums | last).items():
            Flattener(self.facts).add(gradient, path)
            if path in sums and gradient.is_cpu and (path, "values") in self.facts:
                self.facts[path, "values"] = gradient.resolve_conj()  # which is a copy already
        order = {
            event: n for n, event in enumerate(dict.fromkeys(call_of(p) for p, _ in self.facts))
        }
        self._leaves.clear()  # an eager recording is kept for the later runs
        self.facts = dict(sorted(self.facts.items(), key=lambda fact: order[call_of(fact[0][0])]))
        return self.facts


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


def _state_of(original: Any) -> dict[str, Any]:
    """What a callable works on besides its arguments: its module, and the tensors that it names."""
    if isinstance(original, torch.nn.Module):
        return {"module": original}
    named: dict[str, Any] = {}
    function = getattr(original, "__func__", original)
    if isinstance(function, types.FunctionType):
        with contextlib.suppress(ValueError):  # a cell may be empty
            outer = inspect.getclosurevars(function)
            named = {**outer.globals, **outer.nonlocals}
    kinds = torch.Tensor, torch.nn.Module, torch.optim.Optimizer
    state = {name: named[name] for name in sorted(named) if isinstance(named[name], kinds)}
    return {"module": getattr(original, "__self__", None), "uses": state}


class _Module(torch.nn.Module):  # type: ignore[misc]
    """Like the module that `torch.compile` returns, it passes attributes on to the original."""

    def __init__(self, compiled: Any, original: torch.nn.Module, recorder: Recorder) -> None:
        super().__init__()
        self._orig_mod = original
        self.__dict__.update(_compiled=compiled, forward=recorder.recording(compiled, original))

    def __getattr__(self, name: str) -> Any:
        original = self._modules["_orig_mod"]
        return original if name == "_orig_mod" else getattr(original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "forward" in vars(self) and name != "training":
            setattr(self._orig_mod, name, value)
        else:
            super().__setattr__(name, value)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A copy holds a copy of the compiled module, and is recorded too."""
        return _recorded_copy, (self._compiled, self._orig_mod)


def _recorded_copy(compiled: Any, original: torch.nn.Module) -> _Module:
    return _Module(compiled, original, torch.compile.__self__)


def run(
    code: types.CodeType,
    module: types.ModuleType,
    arguments: list[str],
    recorder: Recorder,
    eager: Recorder | None,
) -> Facts:
    """Run a script as `__main__`. On the compiled side, `eager` is the other side's recording."""
    module.__name__ = "__main__"
    escaped: Exception | None = None
    with (
        mock.patch.object(torch, "compile", recorder.compile),
        mock.patch.object(sys, "argv", [module.__file__, *arguments]),
        _as_main(module),
        threads.numbered(),
        contextlib.suppress(_Enough),
    ):
        try:
            exec(code, vars(module))
        except SystemExit as request:
            if request.code not in (None, 0):
                status = "status " * isinstance(request.code, int)
                escaped = ScriptExit(f"the script exits with {status}{request.code!r}")
        except Exception as error:
            escaped = error
    for call, raised in recorder.raised.items():
        if eager is not None and call not in eager.raised:
            raise raised  # even if the script caught it
    facts = recorder.finish()
    facts[_ENDING] = "runs to its end"
    if escaped is not None:
        own_check = isinstance(escaped, (AssertionError, ScriptExit))
        if eager is None or not own_check or escaped in recorder.raised.values():
            raise escaped
        facts[_ENDING] = _rejection(escaped, code.co_filename)
    return facts


def _rejection(error: Exception, file: str) -> str:
    """How the script's own check rejected a compiled result."""
    if isinstance(error, ScriptExit):
        return str(error).removeprefix("the script ")
    frames = traceback.walk_tb(error.__traceback__)
    line = [line for frame, line in frames if frame.f_code.co_filename == file][-1]
    return f"fails its assertion on line {line}: {' '.join(str(error).split())}".rstrip(": ")


def aligned(facts: Facts, eager: Facts) -> Facts:
    """A side's facts, with eager's in place of those that its other course left it without.

    Whatever stopped the script early shows in its ending. Other calls were left out by a clock.
    """
    made, expected = ({call_of(path) for path, _ in side} for side in (facts, eager))
    unmade = expected - made
    stopped = facts[_ENDING] != eager[_ENDING]
    if stopped or made != expected:
        unmade.add(call_of(_LAST))
    return facts | {
        key: fact
        for key, fact in eager.items()
        if call_of(key[0]) in unmade or (stopped and is_gradient(key[0]) and key not in facts)
    }


@contextlib.contextmanager
def _as_main(module: types.ModuleType) -> Iterator[None]:
    worker, sys.modules["__main__"] = sys.modules["__main__"], module
    try:
        yield
    finally:
        sys.modules["__main__"] = worker
