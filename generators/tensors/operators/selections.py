"""Code whose sizes depend on data: tokens that a mask picks, routed experts, jagged batches.

Each line ends in a shape that is known again. Without `fullgraph`, Dynamo breaks the graph there.
"""

import itertools

from generators.builder import require
from generators.tensors.model import RESULT, fixed, least
from generators.tensors.operators.transforms import POINTWISE, body_of
from generators.tensors.proposal import Proposal, hole
from generators.tensors.rules import EXACT, Rules

select = Rules("selections", arithmetic=EXACT, portable=False, ranks=(1, 4))


@hole
def picks(p: Proposal) -> str:
    """Booleans along the first dimension, which differ from call to call."""
    return str(p.scene.argument(p.t.shape[:1], "bool", changing=True))


def _on(p: Proposal, operand: str) -> str:
    return f"(lambda v: {body_of(p, *POINTWISE, closed=True)})({operand})"


@select.rule(2)
def reduce_picked(p: Proposal) -> str:
    picked = "{{t}[{picks}]|{t}[{picks}]|{t}.masked_select({mask})|{t}[{picks}.nonzero()[:, 0]]}"
    return f"{_on(p, picked)}.{{sum(0)|sum()|cumsum(0).sum(0)|flip(0)[1:].sum(0)}}"


@select.rule(2)
def update_picked(p: Proposal) -> str:
    start = f"{RESULT} = {{{{t}}.clone()|torch.zeros_like({{t}})}}"
    return f"{start}\n{RESULT}[{{picks}}] {{=|+=}} {_on(p, '{t}[{picks}]')}.to({{t}}.dtype)"


@select.rule(2)
def routed(p: Proposal) -> str:
    """Each row goes to one of two experts."""
    lines = [f"{RESULT} = torch.zeros_like({{t}})"]
    for chosen in ("{picks}", "~{picks}"):
        lines.append(f"(chosen,) = torch.where({chosen})")
        lines.append(f"{RESULT}.index_add_(0, chosen, {_on(p, '{t}[chosen]')}.to({{t}}.dtype))")
    return "\n".join(lines)


@select.rule(1)
def repeat_by_counts(p: Proposal) -> str:
    counts = p.indices(p.t.shape[:1], 3)
    return f"{_on(p, f'{{t}}.repeat_interleave({counts}, 0)')}.{{sum(0)|cumsum(0).sum(0)}}"


@select.rule(2, ranks=(2, 3))
def jagged(p: Proposal) -> str:
    """The rows are a batch of sequences of several lengths."""
    rows = fixed(p.t.shape[0])
    require(rows > 2)
    cuts = [sorted(p.scene.random.sample(range(1, rows), 2)) for _ in range(p.scene.calls)]
    offsets = p.scene.given([f"torch.tensor({[0, *cut, rows]}, device=device)" for cut in cuts])
    batch = _on(p, f"torch.nested.nested_tensor_from_jagged({{t}}, {offsets}, None, 1, 1, {rows})")
    padded = f"to_padded_tensor({{0.0|2.0}}, {(3, rows, *map(fixed, p.t.shape[1:]))})"
    return f"{batch}.{{values()|sum(1)|sum(-1).values()|unsqueeze(-1).values()|{padded}}}"


@select.rule(2.5)
def split_by_counts(p: Proposal) -> str:
    """Several counts from one `tolist()` cut the rows up, as they do tokens for experts."""
    rows, parts = least(p.t.shape[0]), p.pick(2, 3, 3)
    require(rows > parts)
    cuts = (sorted(p.between(0, rows) for _ in range(parts)) for _ in range(p.scene.calls))
    sizes = ([b - a for a, b in itertools.pairwise([0, *cut])] for cut in cuts)
    counts = p.scene.given([f"torch.tensor({size}, device=device)" for size in sizes])
    groups = p.pick(
        "{t}[:used].split(sizes)",
        "{t}[:used].split(sizes)",
        "{t}.narrow(0, 0, used).split_with_sizes(sizes)",
        "{t}.split([*sizes, len({t}) - used])[:-1]",
        "[{t}[sum(sizes[:n]) : sum(sizes[: n + 1])] for n in range(len(sizes))]",
    )
    work = _on(p, "group")
    if p.t.rank == 2 and p.chance(0.4):
        experts = p.new((parts, p.t.shape[1], p.pick(3, 4)))
        work = f"group @ {experts}[n]"
    ending = p.pick(
        "torch.cat([done, done.new_zeros(len({t}) - used, *done.shape[1:])])",
        "F.pad(done.movedim(0, -1), (0, len({t}) - used))",
        "done.sum(0)",
    )
    lines = [f"sizes = {counts}.tolist()", "used = sum(sizes)", f"groups = {groups}"]
    lines.append(f"done = torch.cat([({work}) * (n + 1) for n, group in enumerate(groups)])")
    return "\n".join([*lines, f"{RESULT} = {ending}"])
