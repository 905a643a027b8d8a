"""Fixes for functionalization, which turns writes into new values. torch 2.9 to 2.16."""

from oracles.fixes.fix import first, fix

fix(
    "expand_write_subtracts_base",
    "An expand that repeats nothing is a view, whose inverse needs no arithmetic.",
    first(
        "torch/_subclasses/functional_tensor.py:FunctionalTensorMode.__torch_dispatch__",
        """
        if func is torch.ops.aten.expand.default:
            from torch.fx.experimental.symbolic_shapes import statically_known_true as known

            shape = [1] * (len(args[1]) - args[0].dim()) + list(args[0].shape)
            if acts(all(known(a == b) or known(a == -1) for a, b in zip(args[1], shape))):
                func, args, kwargs = torch.ops.aten.view.default, (args[0], shape), {}
        """,
    ),
)
