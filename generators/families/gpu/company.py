"""How a statement takes values from the other families, and gives them its own."""

from generators.builder import Builder
from generators.families.wrappers import wrapped
from generators.model import Place
from generators.values import Dim, Function, Number, Range, Tensor


def result_in_scope(b: Builder, feature: str) -> Tensor | None:
    """Mostly, what a graph, a kernel or a wrapper has given, if there is any."""
    found = [
        value
        for value in b.draft.values.values()
        if isinstance(value, Tensor) and value.place is Place.BODY and value.kind == "f"
        if value.range.bound <= 300 and value.count and not value.grad
    ]
    usable = found and not b.frame.may_be_empty
    return found[-1] if usable and b.chance(feature, 0.8) and b.use(feature) else None


def number_in_scope(b: Builder, feature: str) -> Number | None:
    """Likewise a Python float, such as one from `.item()`."""
    found = [
        value
        for value in b.draft.values.values()
        if isinstance(value, Number) and value.kind == "float" and value.range.bound <= 16
    ]
    return found[-1] if found and b.chance(feature, 0.8) and b.use(feature) else None


def through_wrappers(b: Builder, expression: str, operand: str) -> str:
    """The expression, at times as a function of its operand under wrappers, which add a little."""
    if "wrappers" not in b.frame.families or not b.maybe("wrappers.around-path", 0.25):
        return expression
    name = b.name("inner")
    b.emit(Place.BODY, f"def {name}({operand}):\n    return {expression}", name)
    plain = Function(name, Range(1), takes="tensor")
    return f"{wrapped(b, plain, b.pick(1, 2), in_scope=False)}({operand})"


def offer(b: Builder, source: str, shape: tuple[int, ...], values: Range) -> None:
    """Bring a few elements of a result into scope, for the statements that follow."""
    if b.maybe("result.passed-on", 0.5):
        dims = tuple(Dim(str(size), size) for size in shape)
        part = Tensor(b.name("t"), "float32", dims, values)
        b.add(part, f"{part} = {source}.detach().float().clone()")


def each_call(b: Builder, name: str, sources: list[str]) -> None:
    """An argument with a source for each call, which is made anew where that differs."""
    b.emit(Place.ARGUMENT, f"{name} = {sources[0]}", name)
    for call in range(1, b.frame.calls):
        if sources[call] != sources[call - 1]:
            b.change(call, f"{name} = {sources[call]}", name)


def values(shape: tuple[int, ...], seed: int, dtype: str = "float32") -> str:
    """Source for multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    return f"small_values({shape}, {seed}, device{f', torch.{dtype}' * (dtype != 'float32')})"


def seed(b: Builder) -> int:
    return int(b.pick(*range(99)))
