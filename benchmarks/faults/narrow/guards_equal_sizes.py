"""Two dynamic sizes that were equal when traced are not guarded to stay equal."""

import re
from typing import Any

from torch.fx.experimental.symbolic_shapes import ShapeEnv

stock = ShapeEnv.produce_guards_verbose
SAME = re.compile(r"\S+\.size\(\)\[\d+\] == \S+\.size\(\)\[\d+\]\s*(#.*)?", re.DOTALL)


def produce_guards_verbose(self: Any, *args: Any, **kwargs: Any) -> Any:
    results = stock(self, *args, **kwargs)
    for result in results:
        result.exprs[:] = [expr for expr in result.exprs if not SAME.fullmatch(expr)]
    return results


ShapeEnv.produce_guards_verbose = produce_guards_verbose
