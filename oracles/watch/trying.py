"""Takes a model through one forward and one backward pass, for a watcher to see.

Uses the marks that Dynamo leaves on what it has compiled (torch 2.9 to 2.16).
"""

from typing import Any

import torch

from oracles.judge.calls import differentiable


def call_both_ways(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """The gradients are thrown away, and those that come from outside are random."""
    parts = model, getattr(model, "forward", None), getattr(model, "_compiled_call_impl", None)
    is_compiled = any(hasattr(part, "_torchdynamo_orig_callable") for part in parts)
    first_node = torch.autograd._get_sequence_nr()
    with torch._dynamo.config.patch(recompile_limit=256):  # models of one class share their code
        results = differentiable((model if is_compiled else torch.compile(model))(*args, **kwargs))
    ends = [t for t in results if t.grad_fn and t.grad_fn._sequence_nr() >= first_node]
    generator = torch.Generator().manual_seed(0)
    given = [torch.randn(end.shape, generator=generator, device="cpu").to(end) for end in ends]
    if starts := _starts(ends, first_node):
        torch.autograd.grad(ends, starts, given, allow_unused=True)


def _starts(ends: list[torch.Tensor], first_node: int) -> list[Any]:
    """Where the history that the call has added begins."""
    last_node, starts = torch.autograd._get_sequence_nr(), dict[Any, None]()
    nodes = list(dict.fromkeys(end.grad_fn for end in ends))
    met = set(nodes)
    for node in nodes:
        for earlier, slot in node.next_functions:
            if earlier is not None and not first_node <= earlier._sequence_nr() < last_node:
                starts[torch.autograd.graph.GradientEdge(earlier, slot)] = None
            elif earlier is not None and earlier not in met:
                met.add(earlier)
                nodes.append(earlier)
    return list(starts)
