"""Reads the gradients that enter and leave a compiled graph in the job's own backward pass.

Its hooks change no gradient, and hold no node, which Python could never collect. Uses autograd's
sequence numbers and its queries about the running pass (torch 2.9 to 2.16).
"""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._C._dynamo.eval_frame import set_eval_frame
from torch._dynamo import compiled_autograd, eval_frame
from torch.autograd.graph import get_gradient_edge

from oracles.watch.call import Gradients, results_of
from oracles.watch.state import Unjudged

Edge = tuple[Any, int]


class Entry:
    """Where the histories of a call's inputs end, noted before the call."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        tensors = {n: t for n, t in enumerate(inputs) if torch.is_tensor(t) and t.requires_grad}
        is_tracked = not torch.is_inference_mode_enabled()
        self.edges = {_edge(tensor): n for n, tensor in tensors.items() if is_tracked}
        self.first_node = torch.autograd._get_sequence_nr()


class Tap:
    """Calls `done` once, with the gradients that came from outside and those that went there."""

    def __init__(
        self,
        entry: Entry,
        outputs: Any,
        inputs: Sequence[Any],
        begun: Callable[[], None],
        done: Callable[[Callable[[], tuple[Gradients, Gradients]]], None],
    ) -> None:
        """`done` gets a function that gives the two, or raises `Unjudged`."""
        self._begun: Callable[[], None] | None = begun
        self._done: Any = done
        self._trained = list(entry.edges.values())
        self._total: Gradients = {}
        self._inner: Gradients = {}
        """What reached each result, in all and from inside the graph."""
        self._outgoing: Gradients = {}
        self._error: Exception | None = None
        results = [r for r in enumerate(results_of(outputs, inputs)) if torch.is_tensor(r[1])]
        ends = {
            _edge(t): n for n, t in reversed(results) if t.grad_fn and _edge(t) not in entry.edges
        }
        # After a write to a view, its gradient goes straight to its base. Those count from -1 down.
        for _, tensor in results:
            base = tensor._base
            if (
                base is not None
                and base.grad_fn
                and _edge(tensor) in ends
                and _is_inside(base.grad_fn, entry)
            ):
                ends.setdefault(_edge(base), -1 - len(ends))
        nodes = _inside([node for node, _ in ends], entry)
        self._waiting = 0
        for node in nodes:
            slots = {slot: number for (end, slot), number in ends.items() if end is node}
            if slots:
                node.register_prehook(functools.partial(self._hook, self._entering, slots))
            edges = list(enumerate(node.next_functions))
            leaving = {slot: entry.edges[edge] for slot, edge in edges if edge in entry.edges}
            inner = {slot: ends[edge] for slot, edge in edges if edge in ends}
            self._waiting += bool(leaving)
            if leaving or inner:
                node.register_hook(functools.partial(self._hook, self._leaving, (leaving, inner)))

    def _hook(self, note: Callable[..., None], slots: Any, gradients: Any, *_: Any) -> None:
        if torch.compiler.is_compiling() or compiled_autograd.in_compiled_autograd_region:
            return  # the backward pass is then a graph of its own
        tracing = set_eval_frame(None)  # `backward` may have been called in compiled code
        try:
            self._note(note, slots, gradients)
        finally:
            set_eval_frame(tracing)

    eval_frame.skip_code(_hook.__code__)

    def _note(self, note: Callable[..., None], slots: Any, gradients: Any) -> None:
        if self._done is None:
            return
        try:
            with torch.no_grad():
                note(slots, gradients)
        except Exception as error:  # for want of memory, which must not end the job
            self._error = error
        if self._error or not self._waiting:
            self._finish()

    def _entering(self, slots: dict[int, int], gradients: Sequence[Any]) -> None:
        if begun := self._begun:
            self._begun = None
            if torch.autograd._is_checkpoint_valid():  # every gradient is asked for
                self._outgoing = dict.fromkeys(self._trained)
            at_end_of_backward(self._finish)
            begun()
        for slot, number in slots.items():
            _add(self._total, number, gradients[slot])

    def _leaving(
        self, slots: tuple[dict[int, int], dict[int, int]], gradients: Sequence[Any]
    ) -> None:
        leaving, inner = slots
        for slot, number in inner.items():
            _add(self._inner, number, gradients[slot])
        self._waiting -= bool(leaving)
        following = torch._C._current_autograd_node().next_functions
        for slot, number in leaving.items():
            if _is_asked_for(following[slot][0]):
                _add(self._outgoing, number, gradients[slot], copy=bool(self._waiting))

    def _finish(self) -> None:
        done, self._done = self._done, None
        if done:
            done(self._gradients)
        self._total, self._inner, self._outgoing, self._error = {}, {}, {}, None

    def _gradients(self) -> tuple[Gradients, Gradients]:
        if self._error:
            raise self._error
        incoming: Gradients = {}
        for number, total in self._total.items():
            inner = self._inner.get(number)
            own = total if total is None or inner is None else total - inner
            if number >= 0:
                incoming[number] = own
            elif own is not None and own.any():
                raise Unjudged("its backward pass, since a view that it returned was written to")
        return incoming, self._outgoing


def at_end_of_backward(action: Callable[[], None]) -> None:
    torch.autograd.Variable._execution_engine.queue_callback(torch.compiler.disable(action))


def _edge(tensor: torch.Tensor) -> Edge:
    edge = get_gradient_edge(tensor) if tensor.grad_fn is None else None
    return (edge.node, edge.output_nr) if edge else (tensor.grad_fn, tensor.output_nr)


def _is_inside(node: Any, entry: Entry) -> bool:
    return bool(entry.first_node <= node._sequence_nr() < torch.autograd._get_sequence_nr())


def _inside(ends: list[Any], entry: Entry) -> list[Any]:
    """The nodes that the call has made."""
    found, waiting = dict.fromkeys(ends), collections.deque(ends)
    while waiting:
        if not _is_inside(node := waiting.pop(), entry):
            raise Unjudged("its backward pass, since that leads to tensors other than its inputs")
        for edge in node.next_functions:
            if edge[0] is not None and edge not in entry.edges and edge[0] not in found:
                found[edge[0]] = None
                waiting.append(edge[0])
    return list(found)


def _is_asked_for(node: Any) -> bool:
    try:
        return bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:  # it is a leaf that `torch.autograd.grad` was asked for
        return True


def _add(sums: Gradients, number: int, gradient: Any, copy: bool = True) -> None:
    """Autograd may go on to change a gradient in place."""
    earlier = sums.setdefault(number, None)
    if gradient is not None and earlier is not None:
        sums[number] = earlier + gradient.detach()
    elif gradient is not None:
        sums[number] = gradient.detach().clone() if copy else gradient.detach()
