"""A small back end that runs AOTAutograd's graphs, after rewriting `x / c` as `x * (1 / c)`.

python -m fuzz --backend examples.my_backend:backend --against stock --time 60s
"""

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

aten = torch.ops.aten


def compile_graph(module, example_inputs):
    for node in module.graph.nodes:
        if node.target is aten.sort.default:
            raise NotImplementedError("aten.sort is not supported")
        divisor = node.args[1] if node.target is aten.div.Tensor else None
        if isinstance(divisor, float) and divisor:
            node.target, node.args = aten.mul.Tensor, (node.args[0], 1 / divisor)
    module.recompile()
    return make_boxed_func(module)


backend = aot_autograd(fw_compiler=compile_graph)
