"""One call of a registered operation, and the case that makes it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from generators.contracts import limits
from generators.layouts import layouts
from generators.plugins import Operation, TensorInput, evaluate
from generators.values import FLOATS

VALUES = {
    "normal": "",
    "large": ".mul(32)",  # `exp` overflows, and so does a long sum of squares in float16
    "very large": ".mul(200)",  # so does a short one
    "small": ".div(128)",  # an epsilon matters
    "positive": ".abs().add(1)",  # a sum grows with its length, and a masked 0 is the minimum
    "negative": ".abs().neg().sub(1)",
}
"""By name, what is done to normally distributed numbers."""
GRADIENT_LAYOUTS = {
    "": "gradient",
    "strided": "torch.stack([gradient, -gradient], -1)[..., 0]",
    "expanded": "gradient.flatten()[:1].sum().expand(result.shape)",  # as `sum()` sends it back
}


@dataclass(frozen=True)
class Argument:
    """A tensor has a dtype, and any other argument a value."""

    dtype: str = ""
    layout: str = ""
    requires_grad: bool = False
    value: object = None


@dataclass(frozen=True)
class Call:
    """All that is open in a registration, decided."""

    sizes: Mapping[str, int]
    arguments: tuple[Argument, ...]
    values: str = "normal"
    gradient_layout: str = ""
    config: int = 0
    """The number of the config that each autotuner takes."""
    seed: int = 0
    huge: bool = False
    """Whether its tensors are too large to be judged element by element."""

    @property
    def has_layouts(self) -> bool:
        return bool(self.gradient_layout) or any(given.layout for given in self.arguments)

    def resized(self, name: str, size: int) -> "Call":
        return replace(self, sizes={**self.sizes, name: size})

    def without_gradients(self) -> "Call":
        plain = tuple(replace(given, requires_grad=False) for given in self.arguments)
        return replace(self, arguments=plain, gradient_layout="")


def shape_of(wanted: TensorInput, sizes: Mapping[str, int]) -> list[int]:
    return [evaluate(formula, sizes) for formula in wanted.shape]


def elements(operation: Operation, sizes: Mapping[str, int]) -> int:
    """Those of its largest registered tensor, or 0 if the registration rules these sizes out."""
    try:
        shapes = [shape_of(wanted, sizes) for wanted in operation.tensors]
        shapes.append([evaluate(formula, sizes) for formula in operation.result_shape or ()])
        bounds = [limits(wanted, sizes) for wanted in operation.tensors]
    except ZeroDivisionError:
        return 0
    crossed = any(low is not None and high is not None and low > high for low, high in bounds)
    empty = any(size < 1 for shape in shapes for size in shape)
    return 0 if crossed or empty else max(map(math.prod, shapes))


def case_source(text: str, file: str, operation: Operation, call: Call) -> str:
    """The plugin's text as it is, so that lines keep their numbers, and then the call."""
    hints = {
        "plugin": file,
        "launcher": operation.launcher,
        "reference": operation.reference,
        "winner": call.config,
        "writes": bool(operation.writes),
        "huge": call.huge,
    }
    place = ", device=result.device" * call.huge
    return (
        f"{text.rstrip()}\n\n\n"
        "def fuzz_inputs(device):\n"
        "    import torch\n\n"
        f"    torch.manual_seed({call.seed})\n"
        + "".join(f"    {line}\n" for line in _inputs(operation, call))
        + "\n\ndef fuzz_gradient(result):\n"
        "    import torch\n\n"
        f"    gradient = torch.randn(result.shape{place}).to(result)\n"
        f"    return {GRADIENT_LAYOUTS[call.gradient_layout]}\n\n\n"
        f"FUZZ = { {key: value for key, value in hints.items() if value}!r}\n"
    )


def _inputs(operation: Operation, call: Call) -> list[str]:
    """Statements that end by returning the positional and the keyword arguments."""
    if operation.make_inputs:
        made = f"list({operation.make_inputs}(device))"
        if operation.differentiable is False:
            made = f"[v.detach() if torch.is_tensor(v) else v for v in {made}]"
        return [f"return {made}, {{}}"]
    lines, positional, keywords = [], [], []
    for number, (wanted, given) in enumerate(zip(operation.inputs, call.arguments, strict=True), 1):
        passed = repr(given.value)
        if isinstance(wanted, TensorInput):
            passed = f"input{number}"
            lines.append(f"{passed} = {_tensor(wanted, given, call)}")
        if wanted.keyword:
            keywords.append(f"{wanted.keyword!r}: {passed}")
        else:
            positional.append(passed)
    return [*lines, f"return [{', '.join(positional)}], {{{', '.join(keywords)}}}"]


def _tensor(wanted: TensorInput, given: Argument, call: Call) -> str:
    """Numbers are drawn on the CPU, so that every device gets the same, unless they are huge."""
    shape, (low, high) = shape_of(wanted, call.sizes), limits(wanted, call.sizes)
    form = f"{shape}{', device=device' * call.huge}"
    if given.dtype == "bool":
        numbers = f"torch.rand({form}).lt(0.5)"
    elif given.dtype in FLOATS:
        numbers = _floats(form, low, high, call.values)
    else:
        numbers = _integers(form, given.dtype, low, high, call)
    layout = layouts(shape).get(given.layout, "")
    gradient = ".requires_grad_()" * given.requires_grad
    return f"{numbers}.to(device, torch.{given.dtype}){layout}{gradient}"


def _floats(form: str, low: float | None, high: float | None, values: str) -> str:
    if low is not None and high is not None:
        return f"torch.rand({form}).mul({high - low!r}).add({low!r})"
    numbers = f"torch.randn({form}){VALUES[values]}"
    if high is not None:
        return f"{numbers}.abs().neg().add({high!r})"
    return numbers if low is None else f"{numbers}.abs().add({low!r})"


def _integers(form: str, dtype: str, low: float | None, high: float | None, call: Call) -> str:
    """Large ones lie at their bounds, where an index is most likely to go wrong, and repeats."""
    span, top = 200 if call.values == "large" else 16, 2 ** (int(dtype[3:]) - 1) - 1
    start = low if low is not None else -span // 2 if high is None else high - span
    least = math.ceil(max(start, -top - 1))
    most = max(least, math.floor(min(start + span if high is None else high, top - 1)))
    if call.huge:
        return f"torch.full({form}, fill_value={most}, dtype=torch.{dtype})"
    if call.values == "large" and low is not None and high is not None:
        return f"torch.where(torch.rand({form}) < 0.5, {least}, {most})"
    return f"torch.randint({least}, {most + 1}, {form})"
