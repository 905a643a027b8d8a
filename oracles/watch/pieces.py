"""Compiles a graph again, or a few of its calls, and judges that apart from the job.

Uses `torch.fx`, and the wrapper classes behind `torch.compile` (torch 2.9 to 2.16).
"""

import contextlib
import copy
import operator
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from oracles.difference import ZEROS_FOR_NONE, Difference
from oracles.probes.operators import nodes_of
from oracles.routes.stages import wants_cuda_graphs
from oracles.watch import saving
from oracles.watch.call import Call, Found, Gradients
from oracles.watch.reference import Reference, copied, examples, is_random, name_of
from oracles.watch.state import Unjudged

_FIRST_WINDOW = 8
_SECONDS = 120
_PASSED_ON = {"values", "dtype", "shape"}
"""The differences of a piece that reach the calls after it. Any other, such as a result that is
its own operand, may exist only because the graph was cut there."""
_REGIONS = "tag_activation_checkpoint", "invoke_subgraph", "wrap", "wrap_activation_checkpoint"


def judged_alone(graph: Any, call: Call, backend: Any) -> Found:
    """Compile the graph for the call's inputs, with eager's random numbers and no CUDA graph."""
    backend, settings = copy.copy(backend), {"triton.cudagraphs": False, "fallback_random": True}
    if isinstance(backend, torch._TorchCompileInductorWrapper):
        backend.config = backend.config | settings
    if replays(backend):
        raise Unjudged("it cannot be compiled again without CUDA graphs")
    bare, call.may_communicate = copied(graph), False
    bare.meta = {key: graph.meta[key] for key in graph.meta if key == "room"}
    for node in nodes_of(bare):  # these belong to a trace that is over
        node.meta = {key: node.meta[key] for key in node.meta if key.endswith(("_stack", "_trace"))}
    with torch._inductor.config.patch(settings):
        with call.started() as (inputs, _), torch._guards.tracing(None):
            compiled = backend(bare, inputs)
        with call.started() as (inputs, _):
            outputs = tree_leaves(compiled(*inputs))
        found = call.forward(outputs, inputs)
        generator, incoming = torch.Generator().manual_seed(0), Gradients()
        for number, output in enumerate(outputs):
            if torch.is_tensor(output) and output.grad_fn:
                noise = torch.randn(output.shape, generator=generator, device="cpu")
                incoming[number] = noise.to(output)
        del outputs, inputs
        if found.differences or not incoming:
            return found
        return call.backward(incoming, call.differentiated(compiled, incoming))


def replays(backend: Any) -> bool:
    """Whether it makes CUDA graphs, which a call that is not the job's would disturb."""
    return torch.cuda.is_initialized() and wants_cuda_graphs(backend)


@dataclass(frozen=True)
class Piece:
    """Some calls of a graph, as a graph of their own, with the values that they had in it."""

    graph: Any
    call: Call
    differences: Sequence[Difference] = ()
    """What is wrong in it, compiled alone."""


def narrowed(graph: Any, call: Call, backend: Any, found: Found) -> Piece | None:
    """A few calls that are wrong by themselves: it tries one of each kind, then stretches.

    `found` is what the whole graph came to.
    """
    return _Search(graph, call, backend, found, time.monotonic() + _SECONDS).run()


def wrong_call(graph: Any, call: Call, backend: Any, found: Found) -> Piece | None:
    """The same, as far as single calls go."""
    deadline = time.monotonic() + _SECONDS
    return _Search(graph, call, backend, found, deadline, only_singles=True).run()


@dataclass
class _Search:
    graph: Any
    call: Call
    backend: Any
    whole: Found
    deadline: float
    only_singles: bool = False

    def run(self) -> Piece | None:
        runs = list(_runs(self.graph))
        found = None if self.call.has_right_singles else self._first(_singles(runs))
        self.call.has_right_singles |= not found and time.monotonic() < self.deadline
        if not (found or self.only_singles):
            found = self._first(_windows(runs))
        if found is None:
            return None
        (nodes, piece), size = found, len(found[0]) // 2
        while size:
            ends = range(len(nodes), 0, -size)
            smaller = self._first(nodes[: max(end - size, 0)] + nodes[end:] for end in ends)
            nodes, piece = smaller or (nodes, piece)
            size = min(size, len(nodes) // 2) if smaller else size // 2
        return self._within(nodes[0], piece) or piece if len(nodes) == 1 else piece

    def _first(self, candidates: Iterable[list[Any]]) -> tuple[list[Any], Piece] | None:
        kinds = _PASSED_ON | {d.kind for d in self.whole.differences} - {ZEROS_FOR_NONE}
        for nodes in candidates:
            if time.monotonic() > self.deadline:
                break
            with contextlib.suppress(Exception):  # a piece may be no valid graph
                piece = self._piece(nodes)
                found = judged_alone(piece.graph, piece.call, self.backend)
                if wrong := [d for d in found.differences if d.kind in kinds]:
                    return nodes, replace(piece, differences=wrong)
        return None

    def _within(self, node: Any, piece: Piece) -> Piece | None:
        """The piece of a checkpoint's or a region's own graph."""
        if name_of(node) not in _REGIONS:
            return None
        inner = getattr(self.graph, node.args[0].target)
        operands = node.args[-len(inner.graph.find_nodes(op="placeholder")) :]
        with _stopped_at(self.graph, self.call, [node]) as values:
            call = Call(Reference.of(inner), [values.get(operand, operand) for operand in operands])
        return replace(self, graph=inner, call=call).run()

    def _piece(self, nodes: list[Any]) -> Piece:
        nodes, body = _completed(nodes), torch.fx.Graph()
        inside, made, given = set(nodes), dict[Any, Any](), []
        with _stopped_at(self.graph, self.call, nodes) as values:
            for operand, value in values.items():
                if torch.is_tensor(value):
                    made[operand] = body.placeholder(operand.name)
                    made[operand].meta.update(operand.meta)
                    given.append(value)
            for operand, value in values.items():
                if operand not in made:
                    made[operand] = body.node_copy(operand) if operand.op == "get_attr" else value
            for node in nodes:
                made[node] = body.node_copy(node, made.__getitem__)
            used = [node for node in nodes if not node.users or not inside.issuperset(node.users)]
            body.output(tuple(made[node] for node in used if _is_tensor(node)))
            graph = torch.fx.GraphModule(self.graph, body)
            return Piece(graph, Call(Reference.of(graph), given))


@contextlib.contextmanager
def _stopped_at(graph: Any, call: Call, nodes: list[Any]) -> Iterator[dict[Any, Any]]:
    """Run up to the last of the nodes. Gives their operands, and leaves the modes as they are."""
    interpreter, inside, values = torch.fx.Interpreter(graph), set(nodes), {}
    unused = {n: len(n.users) for n in graph.graph.nodes}
    with call.started() as (inputs, _):
        interpreter.args_iter = iter(inputs)
        for node in graph.graph.nodes:
            for operand in node.all_input_nodes if node in inside else ():
                if operand not in inside and operand not in values:
                    values[operand] = tree_map_only(torch.Tensor, _kept, interpreter.env[operand])
            if node is nodes[-1]:
                break
            with saving.nothing():
                interpreter.env[node] = interpreter.run_node(node)
            for operand in node.all_input_nodes:
                unused[operand] -= 1
                if not unused[operand]:
                    del interpreter.env[operand]
        yield values


def _kept(tensor: torch.Tensor) -> torch.Tensor:
    """A copy that a piece may write to, and that needs a gradient if the tensor does."""
    with torch.enable_grad():
        return tensor.detach().requires_grad_(tensor.requires_grad).clone()


def _runs(graph: Any) -> Iterator[list[Any]]:
    """The stretches of calls between which no mode changes."""
    run: list[Any] = []
    for node in graph.graph.nodes:
        if node.op.startswith("call") and name_of(node).startswith(("_enter_", "_exit_", "_set_")):
            yield run
            run = []
        elif (
            node.op.startswith("call")
            and (examples(node) or not node.users)
            and not is_random(node)
        ):
            run.append(node)
    yield run


def _singles(runs: list[list[Any]]) -> list[list[Any]]:
    """The first call of each kind, with the likelier culprits in front."""
    firsts = {_kind([node]): node for run in reversed(runs) for node in reversed(run)}
    return [[node] for node in sorted(firsts.values(), key=lambda node: (_is_cheap(node), node))]


def _windows(runs: list[list[Any]]) -> Iterator[list[Any]]:
    """Short stretches, then longer ones. A model's layers repeat, and are tried once."""
    size, tried = _FIRST_WINDOW, set()
    while runs:
        for run in runs:
            for start in range(0, len(run), size):
                if (kind := _kind(window := run[start : start + size])) not in tried:
                    tried.add(kind)
                    yield window
        runs = [run for run in runs if len(run) > size]
        size = size * 5 // 2  # so that a stretch spans what the last round cut apart


def _completed(nodes: Sequence[Any]) -> list[Any]:
    """With the calls that give them several tensors at once, and those that take such apart."""
    more = {o for n in nodes for o in n.all_input_nodes if examples(o) and not _is_tensor(o)}
    for node in (*nodes, *more):
        if not _is_tensor(node):
            more |= {user for user in node.users if user.target is operator.getitem}
    return sorted({*nodes, *more})


def _is_tensor(node: Any) -> bool:
    return isinstance(node.meta.get("example_value"), torch.Tensor)


def _is_cheap(node: Any) -> bool:
    """Whether it only views its operand, and so is seldom wrong."""
    return all(tensor._is_view() for tensor in examples(node))


def _kind(nodes: list[Any]) -> str:
    """What calls have in common with their twins in another layer."""

    def described(operand: Any) -> str:
        inner = getattr(operand.graph.owning_module, str(operand.target), None)
        if operand.op == "get_attr" and isinstance(inner, torch.fx.GraphModule):
            return _kind([node for node in inner.graph.nodes if node.op.startswith("call")])
        return str([(t.dtype, t.ndim, t.requires_grad) for t in examples(operand)])

    return str([(name_of(n), torch.fx.node.map_arg((n.args, n.kwargs), described)) for n in nodes])
