"""Runs an ordinary script, and records what its compiled callables return, mutate and raise."""

import contextlib
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from oracles.worker import compare


class Recorder:
    """Stands in for `torch.compile`. Only the outermost compiled call is recorded."""

    def __init__(self, compile: Callable[..., Any]) -> None:
        self.facts: compare.Facts = {}
        self.raised: dict[int, Exception] = {}
        """By the number of the call."""
        self.leaves: dict[int, torch.Tensor] = {}
        self._compile = compile
        self._calls = self._depth = 0

    def compile(self, model: Any = None, **options: Any) -> Any:
        if model is None:
            return functools.partial(self.compile, **options)
        if isinstance(model, torch.nn.Module):
            return _Module(model, self._recording(self._compile(model, **options), model))
        owner = getattr(model, "__self__", None)
        recording = self._recording(self._compile(model, **options), owner)
        return functools.update_wrapper(recording, model, updated=())

    def _recording(self, compiled: Callable[..., Any], owner: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling() or self._depth:
                return compiled(*args, **kwargs)
            self._calls += 1
            self._depth += 1
            try:
                ending = {"returned": compiled(*args, **kwargs)}
                return ending["returned"]
            except Exception as error:
                ending = {"raised": error}
                self.raised[self._calls] = error
                raise
            except BaseException:
                ending = {}
                raise
            finally:
                self._depth -= 1
                self._record({**ending, "args": args, "kwargs": kwargs, "module": owner})

        return call

    def _record(self, call: dict[str, Any]) -> None:
        """Flatten now: the script may go on to change these values."""
        seen: dict[Any, Any] = {}
        compare.flatten(call, f"result[call {self._calls}]", self.facts, seen)
        for _, value in seen.values():
            if isinstance(value, torch.Tensor) and value.is_leaf and value.requires_grad:
                self.leaves.setdefault(id(value), value)


class _Module(torch.nn.Module):  # type: ignore[misc]
    """Like the module that `torch.compile` returns, it passes attributes on to the original."""

    def __init__(self, original: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self._orig_mod = original
        self.forward = call

    def __getattr__(self, name: str) -> Any:
        original = self._modules["_orig_mod"]
        return original if name == "_orig_mod" else getattr(original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "forward" in vars(self) and name != "training":
            setattr(self._orig_mod, name, value)
        else:
            super().__setattr__(name, value)


def run(
    code: types.CodeType, module: types.ModuleType, recorder: Recorder, eager: Recorder | None
) -> compare.Facts:
    """Run a script as `__main__`. On the compiled side, `eager` is the other side's recording."""
    module.__name__ = "__main__"
    escaped: Exception | None = None
    with (
        mock.patch.object(torch, "compile", recorder.compile),
        mock.patch.object(sys, "argv", [module.__file__]),
        _as_main(module),
        contextlib.suppress(SystemExit),
    ):
        try:
            exec(code, vars(module))
        except Exception as error:
            escaped = error
    for call, raised in recorder.raised.items():
        if eager is not None and call not in eager.raised:
            raise raised  # even if the script caught it
    if escaped is not None:
        own_check = isinstance(escaped, AssertionError) and escaped not in recorder.raised.values()
        if eager is None or not own_check:
            raise escaped
        # The script rejected a compiled result. The comparison decides, on the calls made so far.
        made = {path.partition("]")[0] for path, _ in recorder.facts}
        unmade = {key: v for key, v in eager.facts.items() if key[0].partition("]")[0] not in made}
        return recorder.facts | unmade
    gradients = [leaf.grad for leaf in recorder.leaves.values()]
    compare.flatten(gradients, "result[gradients]", recorder.facts, {})
    return recorder.facts


@contextlib.contextmanager
def _as_main(module: types.ModuleType) -> Iterator[None]:
    worker, sys.modules["__main__"] = sys.modules["__main__"], module
    try:
        yield
    finally:
        sys.modules["__main__"] = worker
