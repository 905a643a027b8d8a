"""What a plugin's operation accepts and promises, as source.

`entry` is the function through which programs call it. `Probe` writes the cases that find out, in
eager mode, what its registration leaves open and whether it keeps to autograd's rules.
"""

import enum
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from generators.helpers import data
from generators.plugins import (
    ConstantInput,
    Formula,
    NumberInput,
    Operation,
    TensorInput,
    evaluate,
    keep_for,
    names_in,
)
from generators.values import FLOATS


def limits(wanted: TensorInput, sizes: Mapping[str, int]) -> tuple[float | None, float | None]:
    low, high = (evaluate(f, sizes) if isinstance(f, str) else f for f in (wanted.min, wanted.max))
    return low, high


def within_limits(wanted: TensorInput, dtype: str, sizes: Mapping[str, int]) -> str:
    """Method calls that bring the values of `helpers.data` between a tensor's min and max."""
    low, high = limits(wanted, sizes)
    if dtype == "bool" or (low is None and high is None):
        return ""
    if low is None or high is None:
        return f".abs().add({low!r})" if high is None else f".abs().neg().add({high!r})"
    if dtype not in FLOATS:
        count = int(high - low) + 1
        return f".mul({count // 17 + 1}).remainder({count}).add({int(low)})"
    return f".add(4.5).mul({(high - low) / 9!r}).add({low!r})"


def entry(name: str, operation: Operation, constants: Sequence[object]) -> str:
    """A function of the tensors and numbers that checks them in eager mode, and then launches.

    The minimizer leaves it as it is, so a candidate with other inputs is invalid.
    """
    keep = keep_for(operation.launcher)
    if operation.make_inputs:
        return f"def {name}(*given):{keep}\n    return {operation.launcher}(*given)"
    parameters, passed, values = [], [], iter(constants)
    for letter, wanted in zip(_letters(), operation.inputs, strict=False):
        parameters += [letter] * (not isinstance(wanted, ConstantInput))
        argument = repr(next(values)) if isinstance(wanted, ConstantInput) else letter
        passed.append(f"{wanted.keyword}={argument}" if wanted.keyword else argument)
    checks = "".join(f"        assert {check}\n" for check in _checks(operation))
    return (
        f"def {name}({', '.join(parameters)}):{keep}\n"
        f"    if not torch.compiler.is_compiling():\n{checks}"
        f"    return {operation.launcher}({', '.join(passed)})"
    )


def _letters() -> Iterator[str]:
    return itertools.chain(
        (f"arg_{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"),
        (f"arg_{number}_" for number in itertools.count(27)),
    )


def _checks(operation: Operation) -> list[str]:
    given = list(zip(_letters(), operation.inputs, strict=False))
    read: dict[str, str] = {}
    for letter, wanted in given:
        for dim, size in enumerate(wanted.shape if isinstance(wanted, TensorInput) else ()):
            if names_in(size) == [size]:
                read.setdefault(str(size), f"{letter}.size({dim})")

    def written(formula: Formula | float | None) -> str:
        """In terms of the inputs, or nothing if no input has one of its sizes as a dimension."""
        if formula is None or not set(names_in(formula)) <= set(read):
            return ""
        if not isinstance(formula, str):
            return repr(formula)
        return re.sub(r"[^\W\d]\w*", lambda size: read[size[0]], formula)

    checks = []
    for letter, wanted in given:
        if isinstance(wanted, ConstantInput):
            continue
        low, high = written(wanted.min), written(wanted.max)
        if isinstance(wanted, NumberInput):
            parts = [f"type({letter}) is {wanted.number}"] * (wanted.number == "int")
            least = most = letter
        else:
            sizes = [written(size) or f"{letter}.size({n})" for n, size in enumerate(wanted.shape)]
            dtypes = ", ".join(f"torch.{dtype}" for dtype in wanted.dtypes or ["float32"])
            follows = not wanted.dtypes and letter != given[0][0]
            parts = [
                f"list({letter}.shape) == [{', '.join(sizes)}]",
                f"{letter}.dtype == arg_a.dtype" if follows else f"{letter}.dtype in [{dtypes}]",
                f"{letter}.is_contiguous()" if wanted.contiguous else f"{letter}.numel()",
            ]
            least, most = f"{letter}.min()", f"{letter}.max()"
        parts += [f"{least} >= {low}"] * bool(low) + [f"{most} <= {high}"] * bool(high)
        checks += [" and ".join(parts)] * bool(parts)
    sizes_allowed = operation.sizes.items()
    return checks + [
        f"{read[name]} in {allowed}" for name, allowed in sizes_allowed if name in read
    ]


class Probe(enum.Enum):
    """What a case asserts of an operation, for each of some inputs that it accepts."""

    RUNS = """\
    first, second = launch(*make()), launch(*make())
    assert tensors(first) or not same(tensors(written(launch, make())), tensors(make())), (
        "it returns no tensor, and writes to none"
    )
    assert same(tensors(first), tensors(second)), "two calls on equal inputs give other results"
"""
    ONLY_READS = """\
    assert same(tensors(written(launch, make())), tensors(make())), "it writes to an input"
"""
    ONE_LIKE_FIRST = """\
    result, first = launch(*make()), make()[0]
    assert isinstance(result, torch.Tensor)
    assert (result.shape, result.dtype) == (first.shape, first.dtype)
"""
    ANY_LAYOUT = """\
    t = make()[position]
    spread = [torch.stack([t, t.flip(0)], dim).select(dim, 0) for dim in (1, -1)]
    for laid_out in [*spread, t.transpose(0, -1).contiguous().transpose(0, -1)]:
        given = make()
        given[position] = laid_out
        assert same(tensors(launch(*given)), tensors(launch(*make())))
"""
    BACKWARD = """\
    floats = lambda v: isinstance(v, torch.Tensor) and v.is_floating_point()
    given = [v.detach().requires_grad_().clone() if floats(v) and wanted(v) else v for v in make()]
    versions = [(t._version, t.grad_fn) for t in tensors(given)]
    results = [t for t in tensors(launch(*given)) if t.requires_grad]
    for t, old, version in zip(tensors(given), tensors(make()), versions):
        assert same([t], [old]) or not t.requires_grad or (t._version, t.grad_fn) != version, (
            "its forward writes to an input without ctx.mark_dirty"
        )
    grads = [torch.full_like(t, 0.75) for t in results]
    watched = {"an input": tensors(given), "a result": results, "the gradient given to it": grads}
    before = {what: [t.detach().clone() for t in ts] for what, ts in watched.items()}
    torch.autograd.backward(results, grads)
    for what, now in watched.items():
        assert same(now, before[what]), f"its backward overwrites {what}"
"""

    def case(self, operation: Operation, position: int = 0) -> str:
        """A case that is invalid if the assertion fails. `position` is that of an argument."""
        constants = [item.one_of[0] for item in operation.inputs if isinstance(item, ConstantInput)]
        makers = "".join(f"        lambda: {made},\n" for made in _samples(operation))
        return _CASE.format(
            source=operation.source,
            entry=entry("probed_entry", operation, constants),
            makers=makers,
            position=position,
            wanted="v.requires_grad" if operation.make_inputs else "True",
            assertion="".join(f"    {line}\n" for line in self.value.splitlines()),
        )


_CASE = """\
import torch
from torch.utils._pytree import tree_leaves

{source}


{entry}


def scenario(compile, device):
    def tensors(value):
        return [part for part in tree_leaves(value) if isinstance(part, torch.Tensor)]

    def same(ones, others):
        close = lambda a, b: torch.allclose(a.double(), b.double(), 0.02, 0.01, equal_nan=True)
        return all(a.shape == b.shape and close(a, b) for a, b in zip(ones, others))

    def written(launch, given):
        launch(*given)
        return given

    def seeded(maker):
        return lambda: (torch.manual_seed(0), maker())[1]

    launch, position, wanted = probed_entry, {position}, lambda v: {wanted}
    makers = [
{makers}    ]
    for make in map(seeded, makers):
{assertion}"""


def _samples(operation: Operation) -> list[str]:
    """Expressions for lists of arguments: two choices of sizes, and each of the dtypes."""
    if operation.make_inputs:
        return [f"list({operation.make_inputs}(device))"]
    samples = []
    for turn in range(max(2, *(len(item.dtypes) for item in operation.tensors))):
        free = itertools.chain(((5, 3), (17, 2))[turn % 2], itertools.repeat(3))
        sizes = {
            name: allowed[-(turn % 2)] if (allowed := operation.sizes.get(name)) else next(free)
            for name in operation.size_names
        }
        arguments, first = [], ""
        for number, wanted in enumerate(operation.inputs):
            if isinstance(wanted, TensorInput):
                dtypes = wanted.dtypes or (first or "float32",)
                dtype = dtypes[turn % len(dtypes)]
                shape, first = tuple(evaluate(f, sizes) for f in wanted.shape), first or dtype
                values = data(shape, dtype, (3, 5, 7, 11)[number % 4])
                arguments.append(values + within_limits(wanted, dtype, sizes))
            elif isinstance(wanted, NumberInput):
                arguments.append(number_within(wanted, "2" if wanted.number == "int" else "0.5"))
        samples.append(f"[{', '.join(arguments)}]")
    return samples


def number_within(wanted: NumberInput, expression: str) -> str:
    """An expression for a number between its min and max."""
    if wanted.min is not None:
        expression = f"abs({expression}) + {wanted.min!r}"
    return expression if wanted.max is None else f"min({expression}, {wanted.max!r})"
