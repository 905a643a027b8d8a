"""Writes to arguments and to results, directly or through a chain of views."""

import math
import re

import torch

from generators.builder import require
from generators.tensors.model import Role, Value, least
from generators.tensors.operators.shapes import window
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, MOVES, ROUNDS, RULES, Rules, apply_rule

write = Rules("writes", arithmetic=EXACT, kinds="fi", ranks=(1, 5))

_METHOD = re.compile(r"\{t\}\.(\w+)\(")
_MAY_COPY = ("op.contiguous", "op.detach")


def target(p: Proposal) -> Proposal:
    """A proposal about `t` or a view of it, for a line that writes there."""
    require(not p.t.overlaps and p.t.count and p.t.name in p.scene.graph.values)
    p.written, view = p.t, p.t
    for _ in range(p.pick(0, 0, 1, 1, 1, 2)):
        view = apply_rule(p, view, "views", fits=lambda rule: rule.feature not in _MAY_COPY)
        require(view.memory == p.t.memory and view.count and view.rank and not view.overlaps)
        require(not p.traits.read_only)
    return p.about(view)


def _writing(name: str, template: str, weight: float, **fields: object) -> None:
    def propose(p: Proposal) -> str:
        return target(p).fill(template)

    write.rule(weight, name=name, **fields)(propose)


_writing("add_", "{t}.add_({{u}|{number}}{||, alpha={2|-3}})", 4)
_writing("sub_", "{t}.sub_({{u}|{number}})", 1)
_writing("mul_", "{t}.mul_({{u}|{number}})", 3)
_writing("augmented", "{t}[{before}{span}] {+=|-=|*=} {number}", 2)
_writing("fill_", "{t}.{fill_({number})|fill_({number})|zero_()}", 1.5)
_writing("copy_", "{t}.copy_({u})", 2.5)
_writing("copy-converted", "{t}.copy_({u}.double() - 1)", 0.5, jumps=True)
_writing("assign", "{t}[{before}{{span}|{position}}] = {number}", 2)
_writing("assign-tensor", "{t}[{before}{span}] = {same}[{before}{span}]", 2)
_writing("assign-by-mask", "{t}[{t} {>|<} {0|1}] = {number}", 0.8, jumps=True)
_writing("assign-by-index", "{t}[{before}{distinct}] {=|=|+=} {{distinct_rows}|{number}}", 2)
_writing("index-put_", "{t}.index_put_({put_arguments})", 1.5)
# The source is computed from the very memory that is written, so the two loops may not be fused.
_OWN = "{{t}.flip({dim})|{t}.roll(1, {dim})|{t}.mT * 2|{t}.sum({dim}, True)|{t}.cumsum({dim})}"
_writing("update-from-itself", f"{{t}}.{{copy_|add_|sub_|mul_}}({_OWN})", 3)
_writing("shift", "{t}[{before}1:] = {t}[{before}:-1]{.clone()| + 1}", 1.2)
_writing("foreach_", "torch._foreach_{add_|mul_|sub_|copy_}([{t}], [{same}])", 0.7)


@write.rule(1)
def write_as_strided(p: Proposal) -> str:
    """Only on a tensor that is no view: torch says that it cannot make any other functional."""
    given = p.scene.graph.givens.get(p.t.name)
    require(given and not given.suffixes and p.t.memory == p.t.name)
    p.written = p.t
    if p.t.rank == 2 and p.chance(0.3):
        return "{t}.fill_diagonal_({number})"
    where = window(p, math.prod(map(least, p.t.shape)), overlapping=False)
    return f"{{t}}.as_strided({where}).{{add_|mul_}}({{number}})"


@write.rule(0.4)
def write_to_data(p: Proposal) -> str:
    require(not p.scene.differentiated)  # it would change what autograd saved, unnoticed
    return target(p).fill("{t}.{data|detach()}.add_({number})")


@write.rule(1.5, kinds="f", grad=True)
def write_without_gradient(p: Proposal) -> str:
    """As an optimizer or a moving average does, between uses that are differentiated."""
    update = "{t}.{mul_({number})|add_({u})|copy_({u})|lerp_({u}, 0.5)}"
    return f"with torch.no_grad():\n    {target(p).fill(update)}"


@write.rule(6, arithmetic=MOVES)
def in_place(p: Proposal) -> str:
    """The in-place form of any operator that has one."""
    inner = target(p)
    weights = {
        name: rule.weight
        for name, rule in RULES.items()
        if rule.group in ("pointwise", "updates", "reductions", "scans", "copies")
        and (method := _METHOD.match(rule.template))
        and hasattr(torch.Tensor, f"{method[1]}_")
        and ")." not in rule.template
        and rule.accepts(inner.t)
    }
    rule = RULES[p.scene.weighted(weights)]
    p.traits = inner.traits = rule.traits | p.traits
    return inner.fill(rule.template.replace("(", "_(", 1))


_writing(
    "activation_",
    "F.{relu|leaky_relu|hardtanh|elu|silu|hardswish}({t}, inplace=True)",
    1.2,
    arithmetic=ROUNDS,
    kinds="f",
)


@write.rule(1.2)
def out(p: Proposal) -> str:
    # Dynamo documents that it breaks the graph at an `out` that is not contiguous.
    require(p.t.portable and not p.t.overlaps and p.scene.graph.tensor(p.t.name).is_contiguous())
    p.written = p.t
    calls = (
        "add({same}, {u}|mul({same}, {number}|neg({same}|cumsum({same}, {dim}|maximum({same}, {u}"
    )
    return f"torch.{{{calls}}}, out={{t}})"


@write.rule(1.2, arithmetic=MOVES)
def change_layout_in_place(p: Proposal) -> str:
    changes = "transpose_({dim}, 0)|unsqueeze_({new_dim})|unsqueeze_(0).squeeze_()|t_()"
    return f"{{t}}.clone().{{{changes}}}"


@write.rule(2.5, arithmetic=MOVES)
def copy_before_write(p: Proposal) -> str:
    """A copy that a compiler may take for the tensor itself. A later write tells them apart."""
    p.scene.write_next = p.t.name
    return (
        "{{t}.clone()|{t}.clone()|{t}.to({t}.dtype, copy=True)|torch.cat([{t}])|{t}.flip(0).flip(0)"
        "|{t}.slice_scatter({t})|{t}.tile(1)|F.pad({t}, (0, 0))}{|| + 1}"
    )


def _argument(p: Proposal, value: Value) -> bool:
    given = p.scene.graph.givens.get(value.name)
    return bool(given and given.role is Role.ARGUMENT and not value.grad and not value.overlaps)


@Rules("aliases", arithmetic=EXACT, kinds="fi", ranks=(1, 5)).rule()
def aliased_arguments(p: Proposal) -> str:
    """Another argument is `t` itself or a view of it, which the compiler only learns by a guard."""
    require(_argument(p, p.t) and p.t.memory == p.t.name and not p.scene.style.plain)
    parts = "[1:]", "[:-1]", "[:-1].clone()"
    if p.scene.calls > 1 and p.chance(0.35):  # the same shape, from elsewhere on each call
        alias = p.scene.given([f"{p.t}{p.pick(*parts)}" for _ in range(p.scene.calls)])
    else:
        alias = p.scene.given([p.fill("{t}{|[1:]|[{before}{span}]|[-1]|.transpose(0, -1)|[None]}")])
    p.scene.shared.add(alias.name)
    p.scene.write_next = p.pick(p.t.name, alias.name)
    return f"{alias} + {{t}}.sum()"
