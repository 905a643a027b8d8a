"""Calls from torch's own tables of operators and modules, on the values in scope where they fit."""

import re
from dataclasses import replace

from generators.builder import require
from generators.tensors.catalogue import Call, Sample, catalogue
from generators.tensors.favoured import favoured_listed
from generators.tensors.proposal import Proposal
from generators.tensors.rules import Rules

# Nothing is known about these, so their operands are exact and keep clear of all jumps and ties.
listed = Rules(
    "catalogue", jumps=True, fragile=True, portable=False, read_only=True, kinds="f", most=8
)

_DOMAINS = {
    "any": "{}",
    "unit": "({} / 8)",
    "probability": "({} / 16 + 0.5)",
    "positive": "({}.abs() + 0.5)",
    "above-one": "({}.abs() + 1.5)",
}
_STRIDE = 7919
"""A prime, so that operators which take turns all come, and like ones do not come together."""
_SHARES = {"float64": 3, "int64": 2, "bool": 2}
"""Those of the narrow integers are 1."""


def _operand(p: Proposal, sample: Sample, *, first: bool) -> str:
    if sample.values is not None:
        made = f"torch.tensor({sample.values}, dtype=torch.{sample.dtype}, device=device)"
        return str(p.scene.given([f"{made}.reshape({sample.shape})"]))
    if first and p.t.dtype == sample.dtype and p.t.rank == len(sample.shape) and p.chance(0.7):
        return _DOMAINS[sample.domain].format(p.t)
    if sample.domain == "any" and p.chance(0.5):
        return str(p.operand(sample.shape, sample.dtype))
    if "float" not in sample.dtype:
        return str(p.new(sample.shape, sample.dtype))
    domain = "distinct" if sample.domain == "any" else _DOMAINS[sample.domain]
    return str(p.new(sample.shape, sample.dtype, domain))


def _source(p: Proposal, name: str, call: Call) -> str:
    p.feature = f"op.{name}"
    operands = [_operand(p, sample, first=not n) for n, sample in enumerate(call.samples)]
    source = re.sub(r"<(\d+)>", lambda number: operands[int(number[1])], _sorting(call.source))
    return source.replace("<device>", "{t}.device")


def _sorting(source: str) -> str:
    """Make a call of `searchsorted` or `bucketize` sort the sequence that it searches.

    The line itself sorts, so it stays defined whatever its operands become, by writes or muting.
    """
    if "sorter=<" in source:
        return re.sub(r"sorter=<\d+>", "sorter=<0>.argsort(stable=True)", source)
    return re.sub(r"(searchsorted\(|bucketize\([^,]+, )(<\d+>)", r"\1\2.sort().values", source)


@listed.rule(4)
def listed_operator(p: Proposal) -> str:
    operators = catalogue().operators
    names = favoured_listed(p.scene.favoured) or list(operators)
    name = names[p.scene.turn * _STRIDE % len(names)] if p.scene.style.even else p.pick(*names)
    call = p.pick(*operators[name])
    return _source(p, name, _in_other_dtype(p, call) if p.chance(0.4) else call)


def _in_other_dtype(p: Proposal, call: Call) -> Call:
    """Whole numbers stand in only for floats that may have any value."""
    floats = [sample for sample in call.samples if sample.dtype == "float32"]
    is_free = all(sample.domain == "any" for sample in floats)
    shares = {name: _SHARES.get(name, 1) for name in call.dtypes if is_free or "float" in name}
    dtype = p.scene.weighted(shares)
    samples = (replace(s, dtype=dtype) if s in floats else s for s in call.samples)
    return replace(call, samples=tuple(samples))


@listed.rule(1)
def listed_module(p: Proposal) -> str:
    modules = catalogue().modules
    name = p.pick(*modules)
    call = p.pick(*modules[name])
    require(call.constructor)
    return p.layer(call.constructor, "float32") + _source(p, name, call)
