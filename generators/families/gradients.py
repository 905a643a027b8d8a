"""The backward pass from the result of a kernel or of a user's operation."""

from generators.builder import Builder, require
from generators.model import Place
from generators.values import Tensor


def differentiate(b: Builder, result: Tensor, *weights: Tensor) -> None:
    """After each call, run the backward pass from `result`, and compare the weights' gradients."""
    require(result.grad)
    b.note("grad")
    b.note("inexact")
    # The result alone may require a gradient in a call that runs with gradients off.
    code = f"if {result}.sum().requires_grad:\n    {result}.sum().backward()"
    require(not b.has("backward"))  # a second pass would find the graph freed
    b.note("backward")
    b.emit(Place.AFTER, code, writes=tuple(weight.name for weight in weights))
    for tensor in (result, *weights):
        b.show(tensor.name)
