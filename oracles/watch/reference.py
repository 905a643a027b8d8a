"""A graph as Dynamo captured it, and the eager runs that stand for it.

Uses `torch.fx` and the metadata of Dynamo's graphs (torch 2.9 to 2.16).
"""

import contextlib
import functools
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from oracles.probes.operators import nodes_of
from oracles.watch.state import NARROW

HALVES = torch.float16, torch.bfloat16
_CASTS = "half", "bfloat16", "float"
_RANDOM = re.compile(
    r"dropout|rand|bernoulli|^normal|uniform|multinomial|exponential|poisson|rrelu|gumbel|cauchy"
)
_COLLECTIVE = re.compile(r"c10d|torch\.distributed|symm_mem")
_TORCHS_OWN = "aten", "prims", "higher_order", "inductor", "quantized_decomposed"


@dataclass
class Reference:
    """A function of flat inputs, whose eager result is the right one."""

    function: Callable[..., Any]
    names: list[str]
    """Of its inputs."""
    written: set[int]
    """The inputs that it may write to."""
    devices: set[torch.device]
    coarsest: torch.dtype = torch.float32
    """The least precise float that it computes with."""
    size: int = 0
    """About how many bytes its values take, all together."""
    has_own_backward: bool = False
    """Whether users' code takes part in its backward pass."""
    wide: Callable[[], Callable[..., Any] | None] = field(default=lambda: None)
    """Gives the same function in `wide_type`, if it has such a form."""

    @property
    def wide_type(self) -> torch.dtype:
        return torch.float32 if self.coarsest in HALVES else torch.float64

    @classmethod
    def of(cls, graph: Any, names: list[str] | None = None) -> "Reference":
        """`graph` must be a copy that no back end changes."""
        tensors = [tensor for node in nodes_of(graph) for tensor in examples(node)]
        places = graph.graph.find_nodes(op="placeholder")
        memory = _written_memory(graph)
        reference = cls(
            graph.forward,
            names or [node.name for node in places],
            {n for n, node in enumerate(places) if memory & set(map(_memory, examples(node)))},
            {tensor.device for tensor in tensors if tensor.device.type in ("cpu", "cuda")},
            coarsest_of(graph),
            sum({_memory(tensor): _bytes(tensor) for tensor in tensors}.values()),
            any(is_custom(n) or "autograd_function" in name_of(n) for n in nodes_of(graph)),
        )
        reference.wide = functools.cache(functools.partial(_widened, graph, reference.wide_type))
        return reference


def copied(graph: Any, rewrite: Callable[[Any], None] = lambda node: None) -> Any:
    """A copy of a graph module and of those in it. `rewrite` gets each call, in the order run."""
    body = torch.fx.Graph()
    body.output(body.graph_copy(graph.graph, {}))
    copy, inner = torch.fx.GraphModule(graph, body), set()
    copy.meta.update(graph.meta)
    for node in list(body.nodes):
        part = getattr(copy, node.target, None) if node.op in ("get_attr", "call_module") else None
        if isinstance(part, torch.fx.GraphModule) and node.target not in inner:
            inner.add(node.target)
            setattr(copy, node.target, copied(part, rewrite))
        if node.op in ("call_function", "call_method"):
            rewrite(node)
    copy.recompile()
    return copy


def lifted(graph: Any) -> list[torch.Tensor]:
    """Turn the tensors that a graph holds, as an optimizer's does, into further inputs."""
    held, body = [], graph.graph
    first = next(node for node in body.nodes if node.op != "placeholder")
    nodes = [node for node in body.find_nodes(op="get_attr") if examples(node)]
    for node in nodes:
        held.append(operator.attrgetter(node.target)(graph))
        with body.inserting_before(first):
            given = body.placeholder(f"{node.name}_")
        node.replace_all_uses_with(given, propagate_meta=True)
    for node in nodes:
        body.erase_node(node)
    graph.recompile()
    return held


def coarsest_of(graph: Any) -> torch.dtype:
    """The least precise float that a graph computes with."""
    dtypes = {tensor.dtype for node in nodes_of(graph) for tensor in examples(node)}
    return next((dtype for dtype in reversed(HALVES) if dtype in dtypes), torch.float32)


def examples(node: Any) -> list[torch.Tensor]:
    """The fake tensors that a node gave while it was traced."""
    value = node.meta.get("example_value", node.meta.get("val"))
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def name_of(node: Any) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def is_random(node: Any) -> bool:
    """Whether a call may draw random numbers."""
    if "scaled_dot_product" in name_of(node):
        return bool(node.kwargs.get("dropout_p", node.args[4] if len(node.args) > 4 else 0))
    return node.op.startswith("call") and bool(_RANDOM.search(name_of(node)))


def is_custom(node: Any) -> bool:
    """Whether it calls an operator that is not torch's own."""
    is_operator = isinstance(node.target, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
    return is_operator and str(node.target).partition(".")[0] not in _TORCHS_OWN


def obstacle(graph: Any) -> str | None:
    """Why running the graph once more could change the job."""
    distributed = torch.distributed
    has_peers = distributed.is_available() and distributed.is_initialized()
    has_peers = has_peers and distributed.get_world_size() > 1
    written = _written_memory(graph)
    for node in nodes_of(graph):
        home = f"{getattr(node.target, '__module__', '')} {node.target}"
        if node.op == "call_function" and _COLLECTIVE.search(home) and "tensor._" not in home:
            return "it has a collective, which no rank may run alone"
        if has_peers and is_custom(node):
            return f"its operator {node.target} may communicate with other ranks"
        if node.op == "call_module" and not hasattr(
            node.graph.owning_module.get_submodule(node.target), "graph"
        ):
            return "it calls a module that Dynamo did not trace into"
        holds = node.op == "get_attr" and examples(node)
        if holds and (holds[0].requires_grad or _memory(holds[0]) in written):
            return "it trains or writes a tensor that is none of its inputs"
        if node.op == "call_function" and name_of(node) in ("print", "_print", "call_torchbind"):
            return "it has an effect outside its tensors"
    return None


def _written_memory(graph: Any) -> set[int]:
    """The fake storages that the graph may write to. Some writes leave no mark on a version."""
    memory: set[int] = set()
    for node in nodes_of(graph):
        written = [t for t in examples(node) if t.is_inference() or t._version]
        if _writes_unseen(node):
            written += [tensor for operand in node.all_input_nodes for tensor in examples(operand)]
        elif node.op.startswith("call") and re.search("[a-z]_$", name_of(node)):
            targets = [arg for arg in tree_leaves(node.args[:1]) if isinstance(arg, torch.fx.Node)]
            written += [tensor for target in targets for tensor in examples(target)]
        elif re.search("(batch|instance)_norm|fake_quant", name_of(node)):
            operands = (
                tensor for operand in node.all_input_nodes[1:] for tensor in examples(operand)
            )
            written += [tensor for tensor in operands if not tensor.requires_grad]
        memory.update(map(_memory, written))
    return memory


def _writes_unseen(node: Any) -> bool:
    if not is_custom(node):
        return "triton_kernel" in name_of(node) or "_fused_" in name_of(node)
    schemas = getattr(node.target, "_schemas", None) or {"": node.target._schema}
    return any(schema.is_mutable for schema in schemas.values())


def _memory(tensor: torch.Tensor) -> int:
    with contextlib.suppress(RuntimeError):  # a sparse tensor has no storage
        return int(tensor.untyped_storage()._cdata)
    return id(tensor)


def _bytes(tensor: torch.Tensor) -> int:
    count = tensor.numel()
    return int(tensor.itemsize * (count if isinstance(count, int) else count.node.hint or 0))


def _widened(graph: Any, wide: torch.dtype) -> Callable[..., Any] | None:
    """The graph with its floats in a wider type. A kernel or a view of bits needs its own type."""
    for node in nodes_of(graph):
        views_bits = name_of(node) == "view" and any(isinstance(a, torch.dtype) for a in node.args)
        if views_bits or (node.op.startswith("call") and _writes_unseen(node)):
            return None

    def widen(value: Any) -> Any:
        return tree_map_only(torch.Tensor, lambda t: t.to(wide) if t.dtype in NARROW else t, value)

    def rewrite(node: Any) -> None:
        body, name = node.graph, name_of(node)
        if name == "_enter_autocast":
            node.args = node.args[0], None, False, False
        elif node.op == "call_method" and name in _CASTS:
            node.target, node.args, node.kwargs = "to", (node.args[0], wide), {}
        elif is_custom(node) or (is_random(node) and not name.endswith("_")):
            with body.inserting_before(node):  # the numbers drawn depend on the type
                for operand in node.all_input_nodes:
                    for example in examples(operand)[:1]:
                        node.replace_input_with(
                            operand, body.call_method("to", (operand, _operand_type(node, example)))
                        )
        else:
            node.args, node.kwargs = torch.fx.node.map_aggregate(
                (node.args, node.kwargs), lambda a: wide if any(a is kind for kind in NARROW) else a
            )
        if any(tensor.dtype in NARROW and tensor.dtype != wide for tensor in examples(node)):
            with body.inserting_after(node):
                result = body.call_function(widen, (node,))
            result.meta.update(node.meta)  # a later call may need its operand's own type back
            node.replace_all_uses_with(result, lambda user: user is not result)

    return copied(graph, rewrite).forward  # type: ignore[no-any-return]


def _operand_type(node: Any, operand: torch.Tensor) -> torch.dtype:
    """Autocast would have given attention all its floats in the type of its result."""
    follows_result = "scaled_dot_product" in name_of(node) and operand.is_floating_point()
    return (examples(node)[0] if follows_result else operand).dtype
