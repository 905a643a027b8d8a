"""The script in an issue. It checks the one result that differs, by PyTorch's rules for fuzzers.

A reader should take it in at a glance, so it carries the oracle's comparison only if no short
expression shows the difference.
"""

import re

from fuzz.reports import repro
from oracles.case import Case
from oracles.difference import ZEROS_FOR_NONE
from oracles.verdict import Outcome, Verdict

# A path is text from a corpus, so only what is plainly an index or an attribute becomes source.
_PATH = re.compile(r"(?:result|global ([A-Za-z_]\w*))((?:\[(?:-?\d+|'[\w -]*')\]|\.[A-Za-z_]\w*)*)")
_VIEWS = {
    **{name: f"{{0}}.{name}" for name in ("dtype", "shape", "device", "layout", "requires_grad")},
    "contents": "outline({0})",
    "zero sign": "torch.as_tensor({0}).signbit().tolist()",
    **dict.fromkeys(("type", ZEROS_FOR_NONE), "type({0}).__qualname__"),
    "value": 'repr(getattr({0}, "__name__", {0}))',
}
_OUTLINE = """\
def outline(value):
    items = [*value] if isinstance(value, dict) else hasattr(value, "__len__") and len(value)
    return repr(items), [name for name in dir(value) if name[0] != "_" and hasattr(value, name)]"""
_SET_UP = "torch._inductor.config.fallback_random = True"
_IMPORTS = "import torch._inductor.config"
_EQUAL = 'assert actual == expected, f"eager {expected}, compiled {actual}"'
_CLOSE = "torch.testing.assert_close(actual, expected, equal_nan=True)"
_SHARING = "len({{v.untyped_storage().data_ptr() if torch.is_tensor(v) else id(v) for v in {0}}})"
_BASELINE = f"""\
from torch._dynamo.utils import same
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

class InFloat64(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        widen = lambda t: t.double() if t.is_floating_point() else t
        return tree_map_only(torch.Tensor, widen, op(*args, **kwargs or {{}}))

try:
    with InFloat64():
        baseline = side("float64", uncompiled)
except Exception as error:
    print(f"It cannot run in float64: {{error!r}}")
    baseline = expected
if not same(expected, actual, fp64_ref=baseline, equal_nan=True, tol=0):  # worse than eager?
    {_CLOSE}"""


def write(case: Case, outcome: Outcome, patched: bool) -> str:
    check = _short_check(outcome) or repro.oracle_check(case, outcome)
    blocks = [
        f"{repro.IMPORTS}\n{_IMPORTS}",
        f"{repro.ANY_DEVICE}\n{_SET_UP}",
        repro.PATCHES if patched else "",
        *repro.sides(case, outcome, check, "case"),
    ]
    return repro.below(case, repro.MAIN, blocks)


def _short_check(outcome: Outcome) -> repro.Check | None:
    if outcome.verdict is not Verdict.WRONG:
        return repro.Check("", "result", _CLOSE) if outcome.kind == "KernelFault" else None
    part = _expression(outcome.where)
    if outcome.kind == "values":
        test = _CLOSE if outcome.random_numbers else _BASELINE
        if part is None:  # the oracle's facts find the tensor, and PyTorch's rules compare it
            found = f'observe(result, vars(module))[{outcome.where!r}, "values"]'
            return repro.Check(repro.embedded("judge/facts.py"), found, test)
        return repro.Check("", part, test)
    if outcome.where.startswith("ambient"):
        return repro.Check(
            repro.definition("judge/facts.py", "ambient_state"), "ambient_state()", _EQUAL
        )
    if part and outcome.kind in _VIEWS:
        return repro.Check(
            _OUTLINE * (outcome.kind == "contents"), _VIEWS[outcome.kind].format(part), _EQUAL
        )
    other = _expression(outcome.differences[0].shared_with) if outcome.differences else None
    return (
        repro.Check("", _SHARING.format(f"({part}, {other})"), _EQUAL) if part and other else None
    )


def _expression(path: str) -> str | None:
    """Source for the value at a path, if Python can spell it."""
    found = _PATH.fullmatch(str(path))
    return found and (f"module.{found[1]}" if found[1] else "result") + found[2]
