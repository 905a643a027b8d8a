"""Makes Dynamo trace `sigmoid` as `tanh`, `relu` as `abs`, and fail on `erfc`.

Export refuses `erfinv`.
"""
import torch
from torch._dynamo.variables.tensor import TensorVariable

stock = TensorVariable.call_method


def call_method(self, tx, name, args, kwargs):
    assert name != "erfc", "erfc is planted to fail"
    return stock(self, tx, {"sigmoid": "tanh", "relu": "abs"}.get(name, name), args, kwargs)


TensorVariable.call_method = call_method


stock_export = torch.export.export


def export(*args, **kwargs):
    program = stock_export(*args, **kwargs)
    if "erfinv" in str(program.graph):
        raise NotImplementedError("erfinv is not supported")
    return program


torch.export.export = export
