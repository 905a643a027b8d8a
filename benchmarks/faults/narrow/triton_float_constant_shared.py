"""Launches in one graph that differ only in a float constant all get the first one's."""

from typing import Any

from torch._dynamo.variables.functions import DynamoTritonHOPifier

stock = DynamoTritonHOPifier.call_HOP


def call_hop(self: Any, variable: Any, grids: Any, args: Any, tx: Any) -> Any:
    constants = {k: v.as_python_constant() for k, v in args.items() if v.is_python_constant()}
    key = repr([(k, float if isinstance(v, float) else v) for k, v in constants.items()])
    seen = vars(tx.output).setdefault("triton_constants", {})
    shared = seen.setdefault((variable.kernel_idx, key), {k: args[k] for k in constants})
    return stock(self, variable, grids, {**args, **shared}, tx)


DynamoTritonHOPifier.call_HOP = call_hop
