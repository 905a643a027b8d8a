"""Runs an ordinary script, and records what its compiled callables return, mutate and raise."""

import contextlib
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._dynamo import exc

from oracles.worker import compare

_COMPILER_ERRORS = exc.TorchDynamoException, exc.FailOnRecompileLimitHit


class Recorder:
    """Stands in for `torch.compile`. Only the outermost compiled call is recorded."""

    def __init__(self, compile: Callable[..., Any]) -> None:
        self.facts: compare.Facts = {}
        self.compiler_error: BaseException | None = None
        self.raised: list[BaseException] = []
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
                self.raised.append(error)
                if isinstance(error, _COMPILER_ERRORS):
                    self.compiler_error = self.compiler_error or error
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
    code: types.CodeType, module: types.ModuleType, compile: Callable[..., Any]
) -> compare.Facts:
    """Run a script as `__main__`. An error of the compiler counts even if the script caught it."""
    recorder = Recorder(compile)
    module.__name__ = "__main__"
    with (
        mock.patch.object(torch, "compile", recorder.compile),
        mock.patch.object(sys, "argv", [module.__file__]),
        _as_main(module),
    ):
        try:
            with contextlib.suppress(SystemExit):
                exec(code, vars(module))
        except Exception as error:
            # A script's own check of a compiled result says less than the comparison will.
            own_check = isinstance(error, AssertionError) and error not in recorder.raised
            if recorder.compiler_error is None and not (own_check and recorder.facts):
                raise
    if recorder.compiler_error is not None:
        raise recorder.compiler_error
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
