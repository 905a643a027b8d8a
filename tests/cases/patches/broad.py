"""Makes Dynamo fail on `.item()`, which most programs of that family call."""
from torch._dynamo.variables.tensor import TensorVariable

stock = TensorVariable.call_method


def call_method(self, tx, name, args, kwargs):
    assert name != "item", "item is planted to fail"
    return stock(self, tx, name, args, kwargs)


TensorVariable.call_method = call_method
