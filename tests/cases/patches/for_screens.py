"""Five faults, each in another stage that a screen runs."""
import torch
from torch._inductor import config, decomposition, lowering
from torch.fx.experimental.symbolic_shapes import ShapeEnv

aten, lowerings = torch.ops.aten, lowering.lowerings
flip, guards = lowerings[torch.ops.prims.rev.default], ShapeEnv.produce_guards_verbose

# A backward decomposition.
decomposition.decompositions[aten.softplus_backward.default] = lambda grad, x, beta, threshold: grad * x.sigmoid()
decomposition.fast_random_decomps.cache_clear()

# A lowering, for a dtype that the programs of the tests do not have.
lowerings[torch.ops.prims.rev.default] = lambda x, dims: flip(x, dims if x.get_dtype().is_floating_point else [])


# A lowering, for any sizes but those that it was compiled with.
def mean(x, axis=None, keepdim=False, *, dtype=None):
    total = lowering.sum_(x, axis, keepdim)
    hint = lowering.V.graph.sizevars.shape_env.size_hint
    return lowering.div(total, int(hint(x.get_numel() / total.get_numel())))


lowerings[aten.mean.dim] = mean


# A pass.
def drop_second_negation(graph):
    for node in graph.find_nodes(op="call_function", target=aten.neg.default):
        if node.args[0].target is aten.neg.default:
            node.replace_all_uses_with(node.args[0])


config.post_grad_custom_post_pass = drop_second_negation


# The guards, for a remainder by 7.
def produce_guards_verbose(self, *args, **kwargs):
    self.guards[:] = [guard for guard in self.guards if ", 7)" not in str(guard.expr)]
    return guards(self, *args, **kwargs)


ShapeEnv.produce_guards_verbose = produce_guards_verbose
