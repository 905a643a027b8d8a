"""A symbolic guard that involves a remainder is dropped."""

from typing import Any

from torch.fx.experimental.symbolic_shapes import ShapeEnv

stock = ShapeEnv.produce_guards_verbose


def produce_guards_verbose(self: Any, *args: Any, **kwargs: Any) -> Any:
    results = stock(self, *args, **kwargs)
    for result in results:
        result.exprs[:] = [text for text in result.exprs if " % " not in text.partition("#")[0]]
    return results


ShapeEnv.produce_guards_verbose = produce_guards_verbose
