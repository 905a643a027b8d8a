"""Writes one aten call as a case, which a real compile can judge."""

import math
import textwrap
from typing import Any

import torch

from oracles.screens.calls import Call, Operand

_COMPUTED = ".flip(0).flip(0)"
"""It keeps the values, and no pass removes it."""


def source(call: Call, later: Call | None = None, *, shows_metadata: bool = False) -> str:
    """It makes the call, and then the same with the operands of a `later` one.

    With `shows_metadata`, it also returns what the fake kernel says of each result.
    """
    names = [f"x{number}" for number in range(1, len(call.operands) + 1)]
    passed = [_Name(name + _COMPUTED * (call.computed and name == "x1")) for name in names]
    args, kwargs = call.arguments(passed)
    listed = ", ".join([*map(_literal, args), *(f"{k}={_literal(v)}" for k, v in kwargs.items())])
    returns, given = call.op._schema.returns, ", ".join(names)
    each = "y" if len(returns) > 1 or "List" in str(returns[0].type) else "[y]"
    # A view that is returned is made again outside the graph, and would not be lowered.
    results = f"[t.clone() for t in {each}]" if call.op.is_view else "y"
    results += f", [(t.shape, t.dtype) for t in {each} if t is not None]" * shows_metadata
    keywords = ", dynamic=True" * call.symbolic + f", options={call.options}" * bool(call.options)
    lines = [
        f"def fn({given}):",
        f"    y = torch.ops.{call.op}({listed})",
        f"    return {results}\n",
    ]
    lines += [f'f = compile(fn, backend="inductor"{keywords})', "out = []"]
    for one in filter(None, [call, later]):
        lines += map(_assignment, names, one.operands)
        lines.append(f"out.append([f({given}), {given}])")
    body = textwrap.indent("\n".join([*lines, "return out"]), "    ")
    return f"import torch\n\n\ndef scenario(compile, device):\n{body}\n"


class _Name(str):
    """Source that is written as it is."""


def _assignment(name: str, operand: Operand) -> str:
    values = operand.values
    start = f"{name} = torch.tensor({_literal(values.tolist())},"
    wrapped = textwrap.fill(start, 96, subsequent_indent="    ", break_on_hyphens=False)
    shaped = "" if values.numel() else f".view({list(values.shape)})"
    return f"{wrapped} dtype={values.dtype}, device=device){shaped}{operand.steps}"


def _literal(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", "torch.inf").replace("nan", "torch.nan")
    if isinstance(value, torch.device):
        return "torch.device(device)"
    return value if isinstance(value, _Name) else repr(value)
