"""The strides of an input that was not contiguous when traced are not guarded."""

from typing import Any

from torch._dynamo.guards import GuardBuilder

stock = GuardBuilder.TENSOR_MATCH


def tensor_match(self: Any, guard: Any, value: Any = None) -> Any:
    layouts = self.check_fn_manager.output_graph.input_source_to_sizes_strides
    source = guard.originating_source
    layout = layouts.get(source)
    if layout is None or self.get(guard).is_contiguous():
        return stock(self, guard, value)
    layouts[source] = {**layout, "stride": [None] * len(layout["stride"])}
    try:
        return stock(self, guard, value)
    finally:
        layouts[source] = layout


GuardBuilder.TENSOR_MATCH = tensor_match
