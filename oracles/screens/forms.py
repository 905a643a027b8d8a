"""Names what a lowered graph would ask of the scheduler and of code generation.

A form is one kind of loop nest, or one way in which two operations meet. Programs with forms that
no compile has had yet are the ones worth compiling.
"""

import collections
import math
from collections.abc import Iterator, Mapping
from typing import Any

import sympy
from torch._inductor import ir

from oracles.screens.loops import Loop

_BLOCKS = 1, 64, 1024, 4096
"""Past each of these lengths, kernels are tiled, masked or looped in another way."""


def of(graph: Any, loops: Mapping[str, Loop]) -> set[str]:
    """`loops` are those that ran, by their buffer's name."""
    readers = collections.defaultdict(list)
    for operation in graph.operations:
        name = operation.get_name()
        inputs = getattr(operation, "inputs", ())
        read = [part.get_name() for part in inputs if isinstance(part, ir.IRNode)]
        for source in {source for source, _, _ in loops[name].reads} if name in loops else read:
            readers[source].append(name)
    forms = _Forms(graph, loops, readers)
    return {form for name in loops for form in (*forms.alone(name), *forms.meetings(name))}


class _Forms:
    def __init__(
        self, graph: Any, loops: Mapping[str, Loop], readers: dict[str, list[str]]
    ) -> None:
        self._graph, self._loops, self._readers = graph, loops, readers

    def _kind(self, name: str) -> str:
        buffer = self._graph.try_get_buffer(name)
        if name not in self._loops:
            return "external" if isinstance(buffer, ir.InputsKernel) else "input"
        places = {ir.MutationLayoutSHOULDREMOVE: " in place", ir.NonOwningLayout: " into a cat"}
        return type(buffer.data).__name__ + places.get(type(buffer.layout), "")

    def alone(self, name: str) -> Iterator[str]:
        loop, buffer, kind = self._loops[name], self._graph.get_buffer(name), self._kind(name)
        symbolic = any(sympy.sympify(size).free_symbols for size in buffer.get_size())
        yield f"{kind} over {_length(loop.outer)} by {_length(loop.inner)}, symbolic {symbolic}"
        yield f"{kind} {buffer.get_reduction_type()} to {buffer.get_dtype()}"
        yield f"{buffer.get_reduction_type()} of {_length(loop.inner)}"

    def meetings(self, name: str) -> Iterator[str]:
        """With each operation that it reads from, and each earlier one that reads the same."""
        loop, kind = self._loops[name], self._kind(name)
        layout = self._graph.get_buffer(name).layout
        overwritten = isinstance(layout, ir.MutationLayoutSHOULDREMOVE) and layout.get_buffer()
        old = overwritten and overwritten.get_name()
        for source, index, masked in loop.reads:
            readers, access = self._readers[source], _access(loop, index, masked)
            meeting = f"{kind} reads {self._kind(source)} {self._beside(name, source)}"
            yield f"{meeting} {access}"
            last = "nothing" if readers[-1] == name else self._kind(readers[-1])
            yield f"{meeting}, which {last} reads later"
            yield f"{access} over {_length(loop.outer + loop.inner)}"
            for other in readers[: readers.index(name)][-3:]:
                yield f"{kind} shares with {self._kind(other)} {self._beside(name, other)}"
        for other in self._readers.get(old or "", ()):
            reader = self._loops.get(other)
            for source, index, masked in reader.reads if reader else ():
                if reader and source == old:
                    access, length = _access(reader, index, masked), _length(loop.outer)
                    yield f"{kind} of {length} after {self._kind(other)} read it {access}"

    def _beside(self, name: str, other: str) -> str:
        """How the lengths of two nests compare, which decides whether they can share a kernel."""
        if other not in self._loops:
            return ""
        (a, b), (c, d) = (
            (math.prod(self._loops[n].outer), math.prod(self._loops[n].inner))
            for n in (name, other)
        )
        if a == c:
            return "with the same loops" if b == d else "with the same outer loops"
        return "with as many iterations" if a * b == c * d else "with other loops"


def _length(loops: list[int]) -> str:
    count = math.prod(loops)
    most = next((block for block in _BLOCKS if count <= block), "more")
    return f"up to {most}" + " (a power of two)" * (count.bit_count() == 1)


def _access(loop: Loop, index: Any, masked: bool) -> str:
    index = sympy.sympify(index)
    variables = {symbol.name for symbol in index.free_symbols if symbol.name[0] in "it"}
    if any(name.startswith("tmp") for name in variables):
        return "indirectly"
    if masked:
        return "under a mask"
    if index == loop.written_at:
        return "where it writes"
    if index.atoms(sympy.Function):
        return "by division"
    if len(variables) < sum(length > 1 for length in loop.outer + loop.inner):
        return "broadcast"
    return "shifted or reversed" if index.as_coeff_Add()[0] else "in another order"
