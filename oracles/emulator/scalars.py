"""Keeps Inductor from taking a 0-d tensor of the emulated device for one on the host.

Inductor gives its kernels the value of a 0-d CPU input in place of a pointer. Every tensor here is
a CPU tensor, so that would also befall those that could only be on the GPU.

Uses `GraphLowering.is_unspec_arg` (torch 2.9 to 2.16).
"""

from typing import Any

import torch
import torch._higher_order_ops.flex_attention


def install() -> None:
    """Pass an input by value only if it could be a CPU tensor on a machine with a GPU."""
    from torch._inductor.graph import GraphLowering

    by_value = GraphLowering.is_unspec_arg

    def is_unspec_arg(self: GraphLowering, name: str) -> bool:
        return by_value(self, name) and not _is_on_device(self, name)

    GraphLowering.is_unspec_arg = is_unspec_arg


def _is_on_device(graph: Any, name: str) -> bool:
    """Whether other kernels may have computed this input, or a kernel is given it as a pointer.

    A user's kernel is. Flex attention's may read any input, of which only a float64 can stand for
    a Python float.
    """
    from torch._inductor.graph import SubgraphLowering
    from torch._inductor.ir import UserDefinedTritonKernel

    if graph.is_backward or isinstance(graph, SubgraphLowering):
        return True
    flex = torch.ops.higher_order.flex_attention
    attends = graph.graph.find_nodes(op="call_function", target=flex)
    if attends and graph.get_dtype(name) is not torch.float64:
        return True
    launches = (op for op in graph.operations if isinstance(op, UserDefinedTritonKernel))
    return any(read.name == name for op in launches for read in op.get_read_writes().reads)
