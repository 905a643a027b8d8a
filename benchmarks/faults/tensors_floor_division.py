"""Floor division of tensors rounds towards zero."""

import operator
from typing import Any

import torch

stock = torch._dynamo.output_graph.OutputGraph.create_proxy


def create_proxy(self: Any, kind: str, target: Any, *rest: Any, **options: Any) -> Any:
    if target is operator.floordiv and torch.is_tensor(rest[0][0].node.meta.get("example_value")):
        target, rest = torch.div, (rest[0], {"rounding_mode": "trunc"})
    return stock(self, kind, target, *rest, **options)


torch._dynamo.output_graph.OutputGraph.create_proxy = create_proxy
