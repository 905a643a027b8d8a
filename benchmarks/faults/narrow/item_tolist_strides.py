"""`tolist` reads a strided vector as if it were contiguous."""

from typing import Any

from torch._dynamo.variables import TensorVariable, VariableTracker

stock = TensorVariable.method_tolist


def method_tolist(self: Any, tx: Any) -> Any:
    fake = self.as_proxy().node.meta["example_value"]
    if fake.dim() == 1 and not fake.is_contiguous() and fake.stride(0) != 0:
        layout = [VariableTracker.build(tx, value) for value in ((len(fake),), (1,))]
        self = self.call_method(tx, "as_strided", layout, {})
    return stock(self, tx)


TensorVariable.method_tolist = method_tolist
