"""A kernel's fault as a flat script, which needs only what the plugin file imports."""

import ast
import re

from fuzz.reports.scripts import embedded
from fuzz.reports.scripts.text import indented
from generators import plugins
from oracles import syntax
from oracles.case import Case
from oracles.verdict import OVERFLOW, Outcome, Verdict

_RUN = """\
def run(function, change=lambda tensor: tensor, like=None):
    def prepared(value):
        if not torch.is_tensor(value):
            return value
        return change(value.detach()).requires_grad_(value.requires_grad)

    arguments, keywords = given = tree_map(prepared, fuzz_inputs(device))
    inputs = dict(enumerate(tree_leaves(given), 1))
    results = [r for r in tree_leaves(function(*arguments, **keywords)) if r is not None]
    results = [torch.as_tensor(r) for r in results]
    names = [f"result {{n + 1}}" if results[1:] else "the result" for n in range(len(results))]
    seen = dict(zip(names, results))
{rest}
    return seen"""
_WRITTEN = 'seen.update({f"input {n} after the call": value for n, value in inputs.items()})'
_BACKWARD = """\
like, outputs, gradients = like or seen, [], []
for position, name in enumerate(names):
    if seen[name].requires_grad and like[name].requires_grad:
        torch.manual_seed(position)
        outputs.append(seen[name])
        gradients.append(change(fuzz_gradient(like[name].detach())))
torch.autograd.backward(outputs, gradients)
for number, value in inputs.items():
    if getattr(value, "requires_grad", False):
        zeros = torch.zeros_like(value)
        seen[f"the gradient of input {number}"] = zeros if value.grad is None else value.grad"""
_WIDE = "lambda t: (t.double() if t.is_floating_point() else t).contiguous()"
_FILLS = "torch.use_deterministic_algorithms(True, warn_only=True)  # fills new tensors with NaN"
_ENDS = """\
for name in filter(lambda name: torch.is_tensor(actual[name]), actual):
    end = actual[name].reshape(-1)[-1024:].float()
    assert not end.isnan().any(), f"the end of {name} was never written\""""
_ENDS_AGREE = """\
    right = expected[name].reshape(-1)[-1024:].float()
    torch.testing.assert_close(end, right, rtol=0.1, atol=0.1 * right.abs().max().item())"""
_TOLERANCES = {"bfloat16": 8e-3, "float16": 1e-3}


def pasted(case: Case, outcome: Outcome) -> str:
    """It raises while the fault is there."""
    return "\n\n".join([_heading(outcome), *_parts(case, outcome)]) + "\n"


def script(case: Case, outcome: Outcome) -> str:
    """`repro.py`, which exits with 2 if it has no GPU."""
    start = _heading(outcome), f"import os, sys, torch\n\n{embedded.EXITS_WITHOUT_GPU}"
    return "\n\n".join([*start, *_parts(case, outcome), 'print("No fault was seen.")']) + "\n"


def as_test(case: Case, outcome: Outcome, name: str) -> str:
    definitions, body = _parts(case, outcome)
    skip = 'if not torch.cuda.is_available():\n    import pytest\n    pytest.skip("needs a GPU")'
    return f"{definitions}\n\ndef test_{name}():\n{indented(skip)}\n{indented(body)}\n"


def _heading(outcome: Outcome) -> str:
    said = re.sub(r"[^ -~]+", " ", outcome.message)
    return f"# {said}" + f"\n{embedded.SANITIZE_IT}" * (outcome.kind == "KernelFault")


def _parts(case: Case, outcome: Outcome) -> tuple[str, str]:
    """The definitions, and the statements that show the fault."""
    source = plugins.definitions(case.source, syntax.parse(case.source), {})
    lines = source.split("\n")
    for node in reversed(syntax.parse(source).body):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ":
            del lines[node.lineno - 1 : node.end_lineno]
    is_wrong = outcome.verdict is Verdict.WRONG
    backward = "gradient" in outcome.where if is_wrong else ".requires_grad_()" in source
    backward |= not is_wrong and "return list(" in source.rpartition("def fuzz_inputs(")[2]
    rest = _BACKWARD if backward else _WRITTEN
    pins = "\nconfig: " in outcome.detail or outcome.kind in ("configs", "autotuning")
    definitions = [
        "\n".join(lines).rstrip(),
        "import torch\nfrom torch.utils._pytree import tree_leaves, tree_map",
        'device = "cuda"',
        *[embedded.modules("kernels/configs.py")] * pins,
        _RUN.format(rest=indented(rest)),
    ]
    return "\n\n".join(definitions), "\n".join(_statements(case, outcome, pins))


def _statements(case: Case, outcome: Outcome, pins: bool) -> list[str]:
    launcher, reference = (_dotted(name) for name in (case.hints.launcher, case.hints.reference))

    def under(config: str, statement: str) -> str:
        return f"with taking_config({config}):\n    {statement}" if pins else statement

    config = f"{int(case.hints.winner or 0)}" + ", tunes=True" * (outcome.kind == "autotuning")
    first = under(config, f"actual = run({launcher})")
    if outcome.verdict is not Verdict.WRONG and outcome.kind != OVERFLOW:
        return [first, "torch.cuda.synchronize()"]
    if outcome.kind == OVERFLOW:
        compared = [f"expected = run({reference}, like=actual)", _ENDS, _ENDS_AGREE]
        return [_FILLS, first, *(compared if reference else [_ENDS])]
    if outcome.kind == "written input":
        second = f"expected = run({reference}, torch.Tensor.contiguous)"
        both = (f"{side}[{outcome.where!r}]" for side in ("actual", "expected"))
        return [first, second, "torch.testing.assert_close({}, {})".format(*both)]
    in_float64 = "in float64" in outcome.message
    change = _WIDE if in_float64 else "torch.Tensor.contiguous"
    second = f"expected = run({reference or launcher}, {change}, like=actual)"
    second = second if reference else under("0", second)
    return [*[_FILLS] * (outcome.kind == "unwritten"), first, second, _check(case, outcome)]


def _check(case: Case, outcome: Outcome) -> str:
    """An error counts from half the size that was seen."""
    actual, expected = (f"{side}[{outcome.where!r}]" for side in ("actual", "expected"))
    if outcome.kind == "structure":
        return "assert list(actual) == list(expected), (list(actual), list(expected))"
    if outcome.kind in ("shape", "dtype"):
        both = f"{actual}.{outcome.kind}", f"{expected}.{outcome.kind}"
        return "assert {0} == {1}, ({0}, {1})".format(*both)
    call = case.source.rpartition("def fuzz_inputs(")[2]
    relative = next((t for dtype, t in _TOLERANCES.items() if f"torch.{dtype}" in call), 1e-5)
    absolute = outcome.gap / 2 or relative
    if outcome.differences and outcome.gap:  # a float32 result of half inputs may be finer
        relative = min(relative, absolute / max(abs(_number(outcome.differences[0].eager)), 1e-30))
    tolerances = f"rtol={relative:.2g}, atol={absolute:.3g}"
    return f"torch.testing.assert_close({actual}.double(), {expected}.double(), {tolerances})"


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0


def _dotted(name: str) -> str:
    """A name from a stored case's hints, which must not become any other code."""
    return re.sub(r"[^\w.]", "_", name)
