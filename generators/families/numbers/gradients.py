"""The backward pass from the result of a kernel, of a number or of a user's operation."""

from generators.builder import Builder, require
from generators.families import inputs
from generators.families.numbers import scalars
from generators.features import statement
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


@statement("item", 0.7)
def scaled_gradient(b: Builder) -> None:
    """A number of the trace is needed again in the backward pass."""
    require(not b.has("mutates"))  # autograd refuses if what it saved was written to
    weight, s = inputs.new_tensor(b, b.pick("float32", "float64"), grad=True), scalars.SOURCES(b)
    require(s.kind != "bool" and s.range.held_in("float32").exact)
    product = b.pick(f"{weight} * {s}", f"({weight} * {s}).relu() * {weight}")
    differentiate(b, b.derive(weight, product, weight.range * weight.range * s.range), weight)
