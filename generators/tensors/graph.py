"""Runs a graph's lines on real CPU tensors, and refuses each line that is not sound."""

import contextlib
import copy
import functools
import math
import threading
import traceback
import types
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils.checkpoint import checkpoint

from generators.builder import Unsuitable, require
from generators.helpers import HELPERS
from generators.model import mentions_in_order
from generators.tensors import numerics, standins
from generators.tensors.model import RESULT, Arithmetic, Given, Line, Role, Value, size_of

Scope = dict[str, Any]

_MOST_RESULTS = 4
_MOST_GAIN, _MOST_GAIN_IN_HALF = 48, 4
"""Past these, the allowance for rounding would be wide enough to hide a real error."""
_SMALLEST, _LARGEST_IN_HALF = 2.0**-7, 2048
_HUGE, _MOST_HUGE = 100_000, 24_000_000
"""Making a huge tensor, or vetting a line on one, takes seconds. So their elements are limited."""
_LOCK = threading.RLock()


class Spoilt(Exception):
    """The lines kept so far do not run a second time, so the whole graph is given up."""


@contextlib.contextmanager
def plain_torch() -> Iterator[None]:
    """Shield generation and its caller from each other's modes and random state.

    A graph that is spoilt within it is `Unsuitable` as a whole.
    """
    with _LOCK, warnings.catch_warnings(), np.errstate(all="ignore"), torch.random.fork_rng([]):
        warnings.simplefilter("ignore")
        torch.default_generator.manual_seed(0)
        dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
        torch.set_default_dtype(torch.float32)
        torch.set_num_threads(1)
        try:
            with torch.inference_mode(False), torch.enable_grad():
                yield
        except Spoilt as error:
            raise Unsuitable from error
        finally:
            torch.set_default_dtype(dtype)
            torch.set_num_threads(threads)


class Graph:
    """The lines kept so far, and the tensors that they give on each call."""

    def __init__(self, calls: int, most_elements: int, largest: float) -> None:
        self.lines: list[Line] = []
        self.givens: dict[str, Given] = {}
        self.values: dict[str, Value] = {}
        self.most_elements, self._largest = most_elements, largest
        self._scopes = [dict(_globals()) for _ in range(calls)]
        self._results = self._huge_elements = 0

    def afford(self, elements: int) -> None:
        """Count work on a tensor of this size. Raises `Unsuitable` once too much has been done."""
        if elements > _HUGE:
            require(self._huge_elements < _MOST_HUGE)
            self._huge_elements += elements

    def declare(self, given: Given) -> None:
        """Make an argument, a layer or a definition, so that lines can name it."""
        with _refusing():
            self._make(given)
        self.givens[given.name] = given
        if given.role in (Role.ARGUMENT, Role.FOREIGN):
            tensors = [scope[given.name] for scope in self._scopes]
            value = self._describe(given.name, tensors, self._operands(given.sources[0]))
            if given.role is Role.FOREIGN:
                value = replace(value, bits=None, portable=False)
            precision = 0.0 if value.exact else numerics.precision_of(value.dtype)
            self.values[given.name] = replace(value, precision=precision)

    def peek(self, expression: str, part: int) -> Value:
        """The value of a piece of a line, named by its source. Rounding is not looked into.

        If it is several tensors, `part` chooses one.
        """
        operands = self._operands(expression)
        with _refusing():
            code = f"{RESULT} = {expression}"
            by_call = [_run(code, scope, {}) for scope in self._scopes]
            if len(by_call[0]) > 1:
                part %= len(by_call[0])
                expression += f"[{part}]"
            tensors = [results[part % len(results)] for results in by_call]
            value = self._describe(expression, tensors, operands)
        require(value.count <= self.most_elements)
        return replace(
            value,
            bits=value.bits if all(operand.exact for operand in operands) else None,
            portable=all(operand.portable for operand in operands),
        )

    def tensor(self, name: str) -> torch.Tensor:
        """A value as it is on the first call."""
        return self._scopes[0][name]

    def add(self, line: Line, *, may_be_dull: bool = True) -> Line:
        """Keep a line, and give it with its results named. Raises `Unsuitable` if it is unsound.

        A dull result is empty or constant, so that it would show few errors in the line.
        """
        operands = self._operands(line.code)
        require(not line.traits.jumps or all(operand.exact for operand in operands))
        require(line.traits.non_finite or all(operand.finite for operand in operands))
        self.afford(max((operand.count for operand in operands), default=0))
        with _refusing():
            by_call = [self._try(line, scope, {}) for scope in self._scopes]
            by_result = list(zip(*by_call, strict=True))
            require(0 < len(by_result) <= _MOST_RESULTS)
            numbers = range(self._results + 1, self._results + 1 + len(by_result))
            names = line.results or tuple(f"t{number}" for number in numbers)
            results: list[Value] = []
            for name, tensors in zip(names, by_result, strict=True):
                require(tensors[0].numel() <= self.most_elements)
                results.append(self._describe(name, tensors, operands))
                if len(results) > 1 and _share_memory(tensors[0], by_result[0][0]):
                    results[-1] = replace(results[-1], memory=results[0].memory)
            require(may_be_dull or not results[0].constant)
            results = self._vet(line, operands, results, by_call)
        if line.written:
            self._write(line, results[0])
        else:
            self._results += len(names)
            line = replace(line, results=names)
            self.values.update(zip(names, results, strict=True))
            for scope, tensors_of_call in zip(self._scopes, by_call, strict=True):
                scope.update(zip(names, tensors_of_call, strict=True))
        self.lines.append(line)
        return line

    def _operands(self, code: str) -> list[Value]:
        return [self.values[name] for name in mentions_in_order(code) if name in self.values]

    def _givens_of(self, code: str) -> list[Given]:
        return [self.givens[name] for name in mentions_in_order(code) if name in self.givens]

    def _make(self, given: Given) -> None:
        for call, scope in enumerate(self._scopes):
            if call and given.role in (Role.LAYER, Role.DEFINITION):
                scope[given.name] = self._scopes[0][given.name]
            else:
                exec(_compiled(given.statement(call)), scope)

    def _try(self, line: Line, scope: Scope, replaced: Scope) -> list[torch.Tensor]:
        """Run a line and leave the scope as it was. A write goes to a copy, which is its result."""
        now = scope | replaced
        updated = (given for given in self._givens_of(line.code) if given.written)
        replaced = replaced | {given.name: _copy_of(now[given.name]) for given in updated}
        if not line.written:
            return _run(line.code, scope, replaced)
        code = f"{line.code}\n{RESULT} = {line.written}"
        return _run(code, scope, replaced | {line.written: _copy_of(now[line.written])})

    def _describe(
        self, name: str, tensors: Sequence[torch.Tensor], operands: Sequence[Value]
    ) -> Value:
        first = tensors[0]
        require(first.layout is torch.strided and not first.is_complex())
        require(len({(tensor.dim(), tensor.dtype) for tensor in tensors}) == 1)
        sizes = zip(*(tensor.shape for tensor in tensors), strict=True)
        pairs = list(zip(tensors, self._scopes, strict=True))
        viewed = [v for v in operands if any(_share_memory(t, scope[v.name]) for t, scope in pairs)]
        return Value(
            name,
            numerics.dtype_of(first),
            tuple(size_of(size, f"{name}.shape[{dim}]") for dim, size in enumerate(sizes)),
            **vars(numerics.measure(tensors)),
            grad=first.requires_grad,
            memory=viewed[0].memory if viewed else name,
            overlaps=any(v.overlaps for v in viewed) or any(map(numerics.overlaps_itself, tensors)),
        )

    def _vet(
        self,
        line: Line,
        operands: list[Value],
        results: list[Value],
        by_call: list[list[torch.Tensor]],
    ) -> list[Value]:
        """Refuse what rounding could upset, and say how rounded the results are."""
        traits = line.traits
        rounded = [operand for operand in operands if not operand.exact]
        finite = all(operand.finite for operand in operands)
        for result in results:
            require(result.kind == "f" or not rounded)
            require(result.finite or not (finite or result.grad))
            require(result.bound <= (_LARGEST_IN_HALF if _is_half(result) else self._largest))
            require(not 0 < result.bound < _SMALLEST)
        rounds = traits.arithmetic is Arithmetic.ROUNDS or not all(r.exact for r in results)
        if traits.arithmetic is Arithmetic.ROUNDS and not traits.final:
            integers = [operand for operand in operands if operand.kind == "i"]
            require(not self._differs_when_wide(line, integers, by_call))
        if not rounds and not rounded and self._loses_bits(line, operands, by_call):
            require(all(result.kind == "f" for result in results))
            rounds = True
        precision = max(
            traits.precision,
            *(operand.precision for operand in operands),
            *(numerics.precision_of(v.dtype) for v in results),
            *(numerics.precision_of(v.dtype) for v in operands if rounds),
        )
        gain = max((operand.gain for operand in operands), default=1.0)
        floats = [operand for operand in operands if operand.kind == "f"]
        everything = traits.fragile or (traits.arithmetic is Arithmetic.ROUNDS and not traits.jumps)
        nudged = floats if everything else [] if traits.arithmetic is Arithmetic.MOVES else rounded
        differentiable = any(result.grad for result in results)
        kinks_matter = differentiable and (rounded or traits.fragile)
        if nudged:
            # A layer's weights have gradients even if its input has none.
            leaves = [v.name for v in nudged if v.grad] or [nudged[0].name]
            magnified = max(
                numerics.magnification(
                    functools.partial(self._try, line, scope),
                    {operand.name: scope[operand.name] for operand in nudged},
                    precision,
                    leaves if kinks_matter else (),
                )
                for scope in self._scopes
            )
            gain = max(1.0, gain * magnified)
            require(gain <= (_MOST_GAIN_IN_HALF if precision > 2**-20 else _MOST_GAIN))
        if differentiable:
            self._vet_gradients(operands, by_call)
            if any(given.written for given in self._givens_of(line.code)):
                numerics.run_backward(self._try(line, self._scopes[0], {}))
        results = [replace(r, overlaps=r.overlaps or traits.read_only) for r in results]
        portable = traits.portable and all(operand.portable for operand in operands)
        return [
            replace(result, portable=portable, bits=None, precision=precision, gain=gain)
            if result.kind == "f" and (rounds or rounded)
            else replace(result, portable=portable)
            for result in results
        ]

    def _loses_bits(
        self, line: Line, operands: list[Value], by_call: list[list[torch.Tensor]]
    ) -> bool:
        if line.traits.final:
            return False
        wide = any(v.bound * 2 ** (v.bits or 0) > 2**8 and not _is_half(v) for v in operands)
        if wide and any(result.element_size() == 2 for result in by_call[0]):
            return True  # a conversion, whose result may look exact by chance
        is_exact = line.traits.arithmetic is Arithmetic.EXACT
        return is_exact and self._differs_when_wide(line, operands, by_call)

    def _differs_when_wide(
        self, line: Line, operands: list[Value], by_call: list[list[torch.Tensor]]
    ) -> bool:
        return any(
            numerics.loses_bits(
                functools.partial(self._try, line, scope),
                {operand.name: scope[operand.name] for operand in operands},
                results,
            )
            for scope, results in zip(self._scopes, by_call, strict=True)
        )

    def _vet_gradients(self, operands: list[Value], by_call: list[list[torch.Tensor]]) -> None:
        require(all(operand.finite for operand in operands))
        for scope, results in zip(self._scopes, by_call, strict=True):
            leaves = [scope[operand.name] for operand in operands if operand.grad]
            gradients = numerics.gradients(results, leaves)
            if len(gradients) < len(leaves):  # hooks further up are then given None
                numerics.run_backward(results)
            for gradient in gradients:
                require(not gradient.numel() or float(gradient.abs().max()) <= self._largest)

    def _write(self, line: Line, now: Value) -> None:
        """Write for real, and measure again all that shares the memory."""
        target = self.values[line.written]
        again = (v for old in self.lines if old.traits.recomputes for v in self._operands(old.code))
        require(not target.overlaps and all(value.memory != target.memory for value in again))
        sharing = [value for value in self.values.values() if value.memory == target.memory]
        try:
            with _refusing():
                for scope in self._scopes:
                    _run(f"{line.code}\n{RESULT} = ()", scope, {})
                for scope in self._scopes:
                    numerics.run_backward([scope[name] for name in self.values])
        except Unsuitable:
            self._run_again()
            raise
        for old in sharing:
            tensors = [scope[old.name] for scope in self._scopes]
            elements = numerics.measure(tensors)
            exact = old.exact and now.exact and elements.bits is not None
            self.values[old.name] = replace(
                old,
                bound=elements.bound,
                bits=elements.bits if exact else None,
                finite=elements.finite,
                constant=elements.constant,
                precision=max(old.precision, now.precision, numerics.precision_of(old.dtype))
                * (not exact),
                gain=max(old.gain, now.gain),
                grad=tensors[0].requires_grad,
            )

    def _run_again(self) -> None:
        """Undo a refused write."""
        with _refusing(Spoilt):
            for given in self.givens.values():
                self._make(given)
            for line in self.lines:
                for scope in self._scopes:
                    code = f"{line.code}\n{RESULT} = ()" if line.written else line.code
                    scope.update(zip(line.results, _run(code, scope, {}), strict=True))


@contextlib.contextmanager
def _refusing(refusal: type[Exception] = Unsuitable) -> Iterator[None]:
    """Whatever torch raises means that a proposal was not valid."""
    try:
        yield
    except Exception as error:
        # A checkpoint whose body raises keeps its hooks and modes installed while its frame lives.
        traceback.clear_frames(error.__traceback__)
        raise refusal from error


@functools.cache
def _globals() -> Scope:
    return new_scope({})


def new_scope(names: Scope) -> Scope:
    """All that a line or a helper may name, and these too."""
    scope: Scope = {
        **names,
        "forward_ad": torch.autograd.forward_ad,
        "torch": standins.Torch(),
        "F": standins.Functional(),
        "nn": torch.nn,
        "np": np,
        "math": math,
        "functools": functools,
    }
    scope |= {"checkpoint": checkpoint, "device": "cpu", "__name__": __name__}
    exec("\n".join(HELPERS.values()), scope)
    return scope


@functools.lru_cache(maxsize=64)
def _compiled(code: str) -> types.CodeType:
    return compile(code, "<proposed line>", "exec")


def _run(code: str, scope: Scope, replaced: Scope) -> list[torch.Tensor]:
    scope = scope | replaced
    exec(_compiled(code), scope)
    result = scope[RESULT]
    if isinstance(result, torch.Tensor):
        return [result]
    require(len(result) != 1 and all(isinstance(part, torch.Tensor) for part in result))
    return list(result)


def _copy_of(value: Any) -> Any:
    return value.clone() if isinstance(value, torch.Tensor) else copy.deepcopy(value)


def _share_memory(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.untyped_storage() is other.untyped_storage()


def _is_half(value: Value) -> bool:
    return value.dtype.endswith("float16")
