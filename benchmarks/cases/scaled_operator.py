"""A patch: what Inductor makes of the operator in `FAULTY_OPERATOR` comes out a quarter too large.

The fault goes into the operator's decomposition if it has one, and else into its lowering.
"""

import os

import torch
from torch._inductor import decomposition, lowering

packet = getattr(torch.ops.aten, os.environ["FAULTY_OPERATOR"])


def scaled(stock, multiply):
    def faulty(*args, **kwargs):
        result = stock(*args, **kwargs)
        if isinstance(result, (tuple, list)):
            return (None if result[0] is None else multiply(result[0], 1.25), *result[1:])
        return result if result is NotImplemented else multiply(result, 1.25)

    return faulty


for op in (getattr(packet, name) for name in packet.overloads()):
    if op in decomposition.decompositions:
        decomposition.decompositions[op] = scaled(decomposition.decompositions[op], torch.mul)
    elif op in lowering.lowerings:
        lowering.lowerings[op] = scaled(lowering.lowerings[op], lowering.mul)
decomposition.fast_random_decomps.cache_clear()
