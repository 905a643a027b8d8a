"""Makes Dynamo trace `sigmoid` as `tanh`, `relu` as `abs`, and fail on `erfc`."""
from torch._dynamo.variables.tensor import TensorVariable

stock = TensorVariable.call_method


def call_method(self, tx, name, args, kwargs):
    assert name != "erfc", "erfc is planted to fail"
    return stock(self, tx, {"sigmoid": "tanh", "relu": "abs"}.get(name, name), args, kwargs)


TensorVariable.call_method = call_method
