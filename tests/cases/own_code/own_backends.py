"""Back ends as a third party would write them."""

import torch
from torch._dynamo.backends.common import aot_autograd

aten = torch.ops.aten


def boxed(module, inputs):
    def run(arguments):
        return module(*arguments)

    run._boxed_call = True
    return run


def rewrite(module, inputs):
    for node in module.graph.nodes:
        if node.target is aten.cumsum.default:
            raise NotImplementedError("aten.cumsum is not supported")
        if node.target is aten.erfc.default:
            raise KeyError("erfc")
        if node.target is aten.sin.default:
            node.target = aten.cos.default
    module.recompile()
    return boxed(module, inputs)


right, faulty = aot_autograd(fw_compiler=boxed), aot_autograd(fw_compiler=rewrite)


def reusing(module, inputs):
    kept = []

    def run(*arguments):
        results = module(*arguments)
        kept[:] = kept or results
        return [old.copy_(new) for old, new in zip(kept, results)]

    return run
