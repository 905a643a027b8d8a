"""Runs a TTIR module: control flow, reductions and memory operations, one program at a time."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from oracles.emulator import arithmetic, ttir
from oracles.emulator.errors import EmulatorLimit, KernelFault, OutOfBounds
from oracles.emulator.limits import Pace
from oracles.emulator.memory import Descriptor, Memory
from oracles.emulator.numbers import Array, signed, stored_dtype
from oracles.emulator.sampling import sampling
from oracles.emulator.ttir import Op, Region

Scope = dict[str, Any]
Handler = Callable[["Machine", Op, list[Any], Scope], Any]

_EXITS = {"tt.return", "tt.reduce.return", "tt.scan.return", "scf.yield", "scf.condition"}
_NO_EFFECT = {"gpu.barrier", "ttg.barrier", "tt.print", "llvm.intr.assume"}
_MOST_SPINS = 1000
_HANDLERS: dict[str, Handler] = {}


class Machine:
    """One compiled kernel. Its programs run in order, and each block's lanes in step."""

    def __init__(self, text: str) -> None:
        self.functions = ttir.parse(text)
        self.memory = Memory()
        self.grid: tuple[int, ...] = ()
        self.program: tuple[int, ...] = ()
        self.deadline = math.inf
        self.waiting = 0
        """How many programs have made way for a later one."""
        self._entry = next(iter(self.functions.values()))
        self._arguments: list[Any] = []
        self._unstarted: Iterator[int] = iter(())
        self._built: dict[int, Callable[..., Any]] = {}

    def launch(
        self, grid: tuple[int, int, int], arguments: list[Any], memory: Memory, deadline: float
    ) -> None:
        """Run every program of the grid, unless that would take until after the deadline."""
        if len(arguments) != len(self._entry.operands):
            raise EmulatorLimit("the kernel's parameters are laid out in an unknown way")
        self.grid, self.memory, self.deadline, self.waiting = grid, memory, deadline, 0
        count = math.prod(max(size, 0) for size in grid)
        numbers = sampling.programs(grid) if sampling.is_on else range(count)
        self._arguments, self._unstarted = arguments, iter(numbers)
        pace = Pace(len(numbers), deadline)
        with np.errstate(all="ignore"):
            for done, number in enumerate(self._unstarted):
                pace.check(done)
                sampling.wrapped = None
                self._run_program(number)

    def make_way(self) -> bool:
        """Run the next program in the middle of this one. False if there is none left."""
        if (number := next(self._unstarted, None)) is None:
            return False
        own, self.waiting = self.program, self.waiting + 1
        self._run_program(number)
        self.program, self.waiting = own, self.waiting - 1
        return True

    def _run_program(self, number: int) -> None:
        width, height, _ = self.grid
        self.program = number % width, number // width % height, number // (width * height)
        self.call(self._entry, self._arguments)

    def call(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        """Run a function in a scope of its own."""
        return self.run(function.regions[0], dict(zip(function.operands, arguments, strict=True)))

    def run(self, region: Region, scope: Scope, arguments: Sequence[Any] = ()) -> list[Any]:
        """Run a region to its exit, and give the values that it exits with."""
        block = next(iter(region.values()))
        while True:
            scope.update(zip(block.parameters, arguments, strict=True))
            for op in block.ops:
                if op.name in _EXITS:
                    return [scope[name] for name in op.operands]
                if op.name in ("cf.br", "cf.cond_br"):
                    taken = op.name == "cf.br" or _truth(scope[op.operands[0]])
                    label, passed = op.successors()[0 if taken else 1]
                    block, arguments = region[label], [scope[name] for name in passed]
                    break
                if op.name not in _NO_EFFECT:
                    self._execute(op, scope)
            else:
                return []

    def _execute(self, op: Op, scope: Scope) -> None:
        operands = [scope.get(name) for name in op.operands]  # loops also list the names they bind
        if op.name in _HANDLERS:
            try:
                value = _HANDLERS[op.name](self, op, operands, scope)
            except OutOfBounds as access:
                access.line = op.line if op.name == "tt.call" else access.line or op.line
                raise
        else:
            if id(op) not in self._built:
                self._built[id(op)] = arithmetic.build(op)
            value = self._built[id(op)](*operands)
            if sampling.is_on:
                sampling.note(op, operands, value)
        if op.results:
            scope.update(zip(op.results, value if type(value) is list else [value], strict=True))


def _handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def _truth(condition: Array) -> bool:
    if condition.size != 1:
        raise EmulatorLimit("branches inside a combining function are not emulated")
    return bool(condition)


@_handles("tt.get_program_id", "tt.get_num_programs")
def _position(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    axes = machine.program if op.name.endswith("id") else machine.grid
    return np.asarray(axes["xyz".index(op.keyword)], np.int32)


@_handles("tt.call")
def _call(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    return machine.call(machine.functions[ttir.symbol(op)], operands)


@_handles("tt.assert")
def _assert(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> None:
    if not np.all(operands[0]):
        raise KernelFault(f"device-side assert triggered: {op.text.partition(', ')[2]}")


@_handles("scf.if")
def _if(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    taken = op.regions[:1] if _truth(operands[0]) else op.regions[1:]
    return machine.run(taken[0], scope) if taken else []


@_handles("scf.for")
def _for(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    start, stop, step = operands[1:4]
    names, carried = op.operands[4::2], operands[5::2]
    turns = range(int(start), int(stop), int(step))
    indices = sampling.few(turns) if sampling.is_on else turns
    pace = Pace(len(indices), machine.deadline)
    for done, index in enumerate(indices):
        pace.check(done)
        scope[op.operands[0]] = np.asarray(index, start.dtype)
        scope.update(zip(names, carried, strict=True))
        carried = machine.run(op.regions[0], scope)
    return carried


@_handles("scf.while")
def _while(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    names, carried = op.operands[::2], operands[1::2]
    spins = 0
    while True:
        if sampling.is_on and time.monotonic() > machine.deadline:
            raise EmulatorLimit("a `while` loop over a huge tensor cannot be sampled")
        scope.update(zip(names, carried, strict=True))
        again, *passed = machine.run(op.regions[0], scope)
        if not _truth(again):
            return passed
        before, carried = carried, machine.run(op.regions[1], scope, passed)
        if all(map(np.array_equal, before, carried)):  # it waits for memory to change
            spins += not machine.make_way() and machine.waiting > 0
            if spins > _MOST_SPINS:
                raise EmulatorLimit("programs that wait for each other in turns are not emulated")


def _combine(
    machine: Machine, op: Op, scope: Scope, left: list[Array], right: list[Array]
) -> list[Array]:
    combined = machine.run(op.regions[0], scope, left + right)
    shape = left[0].shape
    return [block if block.shape == shape else np.broadcast_to(block, shape) for block in combined]


@_handles("tt.reduce")
def _reduce(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    blocks = [np.moveaxis(block, int(op.attribute("axis")), 0) for block in operands]
    while len(blocks[0]) > 1:  # block sizes are powers of two
        blocks = _combine(machine, op, scope, [b[::2] for b in blocks], [b[1::2] for b in blocks])
    return [block[0, ...] for block in blocks]


@_handles("tt.scan")
def _scan(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    axis, direction = int(op.attribute("axis")), -1 if op.attribute("reverse") == "true" else 1
    blocks = [np.moveaxis(block, axis, 0)[::direction] for block in operands]
    gap = 1
    while gap < len(blocks[0]):
        tails = _combine(machine, op, scope, [b[:-gap] for b in blocks], [b[gap:] for b in blocks])
        blocks = [np.concatenate([b[:gap], tail]) for b, tail in zip(blocks, tails, strict=True)]
        gap *= 2
    return [np.moveaxis(block[::direction], 0, axis) for block in blocks]


@_handles("tt.addptr")
def _add_pointer(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    width = stored_dtype(op.source.element).itemsize
    return np.asarray(operands[0] + signed(operands[1]).astype(np.int64) * width)


@_handles("tt.load")
def _load(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    return machine.memory.load(op.source.element, *operands)


@_handles("tt.store")
def _store(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> None:
    machine.memory.store(op.source.element, *operands)


@_handles("tt.atomic_rmw")
def _atomic(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    addresses, values = operands[:2]
    mask = operands[2] if operands[2:] else True
    return machine.memory.update(op.keyword, op.source.element, addresses, mask, values)


@_handles("tt.atomic_cas")
def _compare_and_swap(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    return machine.memory.update("cas", op.source.element, operands[0], True, *operands[1:])


@_handles("tt.make_tensor_descriptor")
def _describe(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    numbers, rank = [int(number) for number in operands[1:]], len(operands) // 2
    padding = math.nan if "padding = " in op.text else 0.0
    return Descriptor(operands[0], numbers[:rank], numbers[rank:], padding)


@_handles("tt.descriptor_load", "tt.descriptor_store", "tt.descriptor_reduce")
def _transfer(machine: Machine, op: Op, operands: list[Any], scope: Scope) -> Any:
    descriptor, block = operands[0], op.source
    addresses, inside = descriptor.window(
        block.element, block.shape, operands[1 : 1 + len(block.shape)]
    )
    if op.name.endswith("load"):
        loaded = machine.memory.load(block.element, addresses, inside, descriptor.padding)
        return loaded.reshape(op.result.shape)
    values = operands[-1].reshape(block.shape)
    if op.name.endswith("store"):
        return machine.memory.store(block.element, addresses, values, inside)
    return machine.memory.update(op.keyword, block.element, addresses, inside, values)
