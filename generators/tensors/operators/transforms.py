"""Code that runs other code: checkpoints, `torch.func`, autocast, control flow.

The bodies are drawn from the other rules.
"""

import re

from generators.builder import require
from generators.model import mentions
from generators.tensors.model import RESULT, Role, Traits, Value, fixed, least, most
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, Rule, Rules, apply_rule

transform = Rules("transforms", arithmetic=EXACT, portable=False, ranks=(1, 4))
# Their results are derivatives, which jump at a kink of the body.
derivative = transform.but(fragile=True)

POINTWISE = ("pointwise", "activations")
_ANY = (*POINTWISE, *POINTWISE, "reductions", "scans", "products", "norms", "copies", "views")
_NESTING = (*_ANY, "transforms", "transforms", "modules")
_SAVEABLE = "mm.default", "mul.Tensor", "add.Tensor", "sum.dim_IntList", "_softmax.default"


def _may_run_again(rule: Rule) -> bool:
    """Eager mode updates running statistics a second time when it recomputes a checkpoint."""
    return rule.name not in ("nn-batch-norm", "nn-instance-norm", "nn-conv-block")


def _chain(p: Proposal, t: Value, *groups: str) -> Value:
    for _ in range(p.pick(1, 2, 2, 3)):
        t = apply_rule(p, t, p.pick(*groups), fits=_may_run_again)
        require(t.kind == "f" and len(t.name) < 200)
    return t


def body_of(p: Proposal, *groups: str, t: Value | None = None, closed: bool = False) -> str:
    """A few operators on `v`, which stands for `t`. A `closed` body reads nothing else."""
    t = t or p.t
    body = re.sub(rf"(?<![\w.]){re.escape(t.name)}(?!\w)", "v", _chain(p, t, *groups).name)
    givens = p.scene.graph.givens.values()
    local = {*p.scene.graph.values, *(g.name for g in givens if g.role is not Role.DEFINITION)}
    require(not (closed and mentions(body) & local))
    require(not any(given.written and given.name in body for given in givens))
    return body


def _rounds(p: Proposal) -> None:
    p.traits |= Traits()


@transform.rule(5, grad=True, recomputes=True)
def checkpoint(p: Proposal) -> str:
    kept = ", ".join(f"torch.ops.aten.{name}" for name in p.scene.random.sample(_SAVEABLE, 3))
    contexts = "torch.utils.checkpoint.create_selective_checkpoint_contexts"
    selective = f", context_fn=functools.partial({contexts}, [{kept}])" * p.chance(0.25)
    return f"checkpoint(lambda v: {body_of(p, *_NESTING)}, {{t}}, use_reentrant=False{selective})"


@transform.rule(1, grad=True)
def gradient_hook(p: Proposal) -> str:
    """On a result, on a value that a result comes from, or on a view of one."""
    hook = "register_hook(lambda grad: {grad * 3|-grad|grad.clamp(-1, 1)|grad * {same}.detach()})"
    p.traits |= Traits(EXACT, recomputes=True, non_finite=True)
    if p.chance(0.4):
        return f"{RESULT} = {{t}} * 2\n{RESULT}.{hook}"
    hooked = "{{t} * 2|{t}.view_as({t})|{t}.clone()|{t}.transpose(0, -1).transpose(0, -1)}"
    used = "{hooked * {same}|hooked + {t}|hooked, hooked * 3|hooked[1:]|hooked.clone()}"
    lines = [f"hooked.{hook}", f"{RESULT} = {used}"]
    return "\n".join([f"hooked = {hooked}", *lines[:: p.pick(1, -1)]])


@transform.rule(1.5, grad=True)
def without_gradient(p: Proposal) -> str:
    body = _chain(p, p.t, *POINTWISE)
    if p.chance(0.5):
        return f"{{t}} + ({body} - {{t}}).detach()"
    return f"with torch.no_grad():\n    {RESULT} = {body} + 1"


@derivative.rule(2.5)
def func_grad(p: Proposal) -> str:
    function = f"lambda v: {body_of(p, *_ANY)}.{{sum()|square().sum()}}"
    _rounds(p)
    return f"torch.func.{{grad|grad|grad_and_value}}({function})({{t}})"


@derivative.rule(1.5)
def inner_gradient(p: Proposal) -> str:
    """With respect to an input, as for a force, a saliency map or an adversarial step."""
    loss = f"(lambda v: {body_of(p, *_ANY)})(leaf).{{sum()|square().sum()}}"
    _rounds(p)
    steps = p.pick(
        [f"{RESULT} = torch.autograd.grad({loss}, leaf)[0]"],
        [f"{loss}.backward(inputs=[leaf])", f"{RESULT} = leaf.grad"],
    )
    lines = ["leaf = {t}.detach(){|.clone()}.requires_grad_()", *steps]
    return "with torch.enable_grad():\n    " + "\n    ".join(lines)


@derivative.rule(1.2)
def second_derivative(p: Proposal) -> str:
    first = f"torch.func.grad(lambda v: {body_of(p, *POINTWISE, 'reductions')}.square().sum())"
    _rounds(p)
    return f"torch.func.grad(lambda w: ({first}(w) * w).sum())({{t}})"


@derivative.rule(1.2)
def func_vjp(p: Proposal) -> str:
    _rounds(p)
    return f"torch.func.vjp(lambda v: {body_of(p, *POINTWISE)}, {{t}})[1]({{same}})[0]"


@derivative.rule(0.8)
def func_jvp(p: Proposal) -> str:
    require(not p.scene.differentiated)
    _rounds(p)
    return f"torch.func.jvp(lambda v: {body_of(p, *_ANY)}, ({{t}}.clone(),), ({{same}}.clone(),))"


@derivative.rule(1)
def dual_numbers(p: Proposal) -> str:
    """Forward-mode derivatives, without `torch.func`."""
    require(not p.scene.differentiated)
    body = body_of(p, *_ANY)
    _rounds(p)
    lines = [
        "dual = forward_ad.make_dual({t}.clone(), {same}.clone())",
        f"primal, tangent = forward_ad.unpack_dual((lambda v: {body})(dual))",
        f"{RESULT} = {{tangent * 1|primal * 1, tangent * 1}}",
    ]
    return "with forward_ad.dual_level():\n    " + "\n    ".join(lines)


@derivative.rule(0.7, ranks=(1, 1))
def func_jacobian(p: Proposal) -> str:
    _rounds(p)
    function = f"lambda v: {body_of(p, *POINTWISE, 'reductions')}"
    return f"torch.func.{{jacrev|jacrev|jacfwd|jacfwd|hessian}}({function})({{t}})"


@transform.rule(2, ranks=(2, 4))
def vmap(p: Proposal) -> str:
    body = body_of(p, *_ANY, t=p.peek("{t}.select({dim}, 0)"))
    return f"torch.vmap(lambda v: {body}, {{dim}}{{|, -1}})({{t}})"


@transform.rule(2.5, most=8)
def autocast(p: Proposal) -> str:
    """Which operators keep the narrow dtype depends on the device, so the result is converted."""
    require(p.t.dtype == "float32")
    dtype = p.pick("bfloat16", "bfloat16", "float16")
    product = apply_rule(p, p.t, "products", "products", "modules")
    body = apply_rule(p, product, p.pick("activations", "norms", "transforms"))
    p.traits |= Traits(precision=2**-8, fragile=True)
    block = f"with torch.autocast({{t}}.device.type, torch.{dtype}):\n    {RESULT} = {body}"
    return f"{block}.float()"


@transform.rule(1.5, most=8)
def autocast_turned_off(p: Proposal) -> str:
    """A part in full precision, between two that are not."""
    require(p.t.dtype == "float32" and p.t.count)
    exact = apply_rule(p, p.t, "products", "products", "modules")
    after = apply_rule(p, p.t, "products")
    p.traits |= Traits(precision=2**-8, fragile=True)
    lines = [
        "with torch.autocast({t}.device.type, torch.{bfloat16|float16}):",
        "    with torch.autocast({t}.device.type, enabled=False):",
        f"        full = {exact}",
        f"    {RESULT} = full, {after}.float()",
    ]
    return "\n".join(lines)


control = Rules("control", arithmetic=EXACT, portable=False, ranks=(1, 4))


def _require_no_aliases(p: Proposal, *bodies: str) -> None:
    """Control flow refuses an operand and tensors that it closes over, if they share memory."""
    read = [p.t, *filter(None, map(p.scene.graph.values.get, mentions(" + ".join(bodies))))]
    require(len({value.memory for value in read}) == len(read))


@control.rule(2, jumps=True, recomputes=True)
def cond(p: Proposal) -> str:
    closed, seconds = p.chance(0.5), p.pick(("", ""), ("", ""), ("v.sum(0)", "v.amax(0)"))
    firsts = [f"{body_of(p, *POINTWISE, closed=closed)}.to(v.dtype) + {n}" for n in (1, 2)]
    _require_no_aliases(p, *firsts)
    one, other = (f"({a}, {b})" if b else a for a, b in zip(firsts, seconds, strict=True))
    branches = f"lambda v: {one}, lambda v: {other}"
    return f"torch.cond({{t}}.sum() > 0, {branches}, ({{t}}.contiguous(),))"


@control.rule(0.6, grad=False)
def while_loop(p: Proposal) -> str:
    start = "(torch.zeros((), dtype=torch.int64, device={t}.device), {t}.contiguous())"
    step = "lambda i, v: (i + 1, v {* 2|- v.flip(0) * 2|* -1} + i)"
    return f"torch.while_loop(lambda i, v: i < {{2|3|0}}, {step}, {start})[1] + 1"


@control.rule(2, ranks=(2, 4), recomputes=True, most=8)
def scan(p: Proposal) -> str:
    """A recurrence along the first dimension, which may close over a weight.

    Both results depend on every operand, since `scan` gives all or none of them a gradient.
    """
    require(least(p.t.shape[0]) > 1)
    require(most(p.t.shape[0]) <= 9)
    row = p.peek("{t}[0]")
    decay = p.pick("0.5", f"{p.new(row.shape, domain='probability')}")
    drive = f"(lambda v: {body_of(p, *POINTWISE, t=row, closed=True)})(row).to(row.dtype)"
    shown = "{state * 2|state.sum(-1)|state - row}"
    _rounds(p)
    step = f"lambda state, row: ((state * {decay} + {drive} + row).contiguous(), {shown})"
    start = "{torch.ones_like({t}[0]).contiguous()|({t}[-1] * 2).contiguous()}"
    return f"scanned({step}, {start}, {{t}}, reverse={{False|False|True}}){{|[0]|[1]}}"


@control.rule(1.2, ranks=(2, 4), recomputes=True)
def map_rows(p: Proposal) -> str:
    require(least(p.t.shape[0]) > 0 and most(p.t.shape[0]) <= 9)
    body = body_of(p, *POINTWISE, "reductions", "scans", t=p.peek("{t}[0]"))
    _require_no_aliases(p, body)
    return f"mapped(lambda v: {body} + v.flatten()[0], {{t}})"  # as `map` does, it keeps a gradient


@control.rule(1.5, ranks=(0, 4))
def asserted(p: Proposal) -> str:
    """Each holds with room to spare, but not once the later write has been done."""
    require(p.t.count)
    limit = 4 * int(p.t.bound) + 8
    holds = p.pick(f"(kept.abs() < {limit}).all()", f"kept.amax() < {limit}")
    check = p.pick(
        f"assert {holds}",
        f'assert {holds}, "too large"',
        f'torch._assert({holds}, "too large")',
        f"torch._assert_async({holds})",
        f"torch._check(kept.amax().long().item() < {limit})",
    )
    return f"kept = {{t}} * 2\n{check}\n{RESULT} = kept{{ + 1|.add_({2 * limit})}}"


@control.rule(1, grad=True, recomputes=True)
def marked_function_in_checkpoint(p: Proposal) -> str:
    """A graph has only its name, and a checkpoint hides even that in a graph of its own."""
    source = f"def NAME(v):\n    return {body_of(p, *POINTWISE, closed=True)} * {{3|0.5}}"
    name = p.define("marked", f"@torch.compiler.allow_in_graph\n{source}")
    return f"checkpoint(lambda v: {name}(v) + v, {{t}}, use_reentrant=False)"


@control.rule(1)
def nested_region(p: Proposal) -> str:
    """Its second call reuses the first's graph, though the operands are laid out otherwise."""
    body = f"{body_of(p, *POINTWISE, 'scans', closed=True)} {{+|*}} w * gain"
    source = f"@torch.compiler.nested_compile_region\ndef NAME(v, w, gain):\n    return {body}"
    name = p.define("region", source)
    first = f"{name}({{t}}, {{{{same}}|{{t}}}}, 2)"
    other = "{{t} * 2|{t}|{t}.detach()|{t}.transpose(0, -1).contiguous().transpose(0, -1)}"
    if p.chance(0.4):
        return f"{name}({first} / 8, {{same}}, {{2|3}})"
    return f"{first} {{+|-}} {name}({other}, {{same}}, {{2|3}})"


@control.rule(1.5)
def marked_function(p: Proposal) -> str:
    """Dynamo leaves it to the later stages to trace."""
    steps = p.pick("", "", "w.mul_(2)\n    ")
    body = f"{body_of(p, *POINTWISE, 'scans', 'transforms', closed=True)} {{+|*}} w * gain"
    returned = p.pick("result", "result", "result, w", "result, result[0]")
    source = f"def NAME(v, w, gain):\n    {steps}result = {body}\n    return {returned}"
    name = p.define("marked", f"@torch.compiler.allow_in_graph\n{source}")
    return f"{name}({{t}}, {{same}} + 1, {{2|0.5}})"


@control.rule(1.5)
def unrolled_loop(p: Proposal) -> str:
    require(fixed(p.t.shape[0]) <= 4)
    body = body_of(p, *POINTWISE, "reductions", t=p.peek("{t}[0]"))
    return f"torch.{{stack|cat}}([{body} for v in {{t}}])"


placements = Rules("placements", arithmetic=EXACT, portable=False, ranks=(1, 4))
"""These change nothing in a plain tensor."""


@placements.rule(3)
def redistribute(p: Proposal) -> str:
    return f"redistributed({{t}}, {p.pick(None, *range(p.t.rank))}) * 2"


@placements.rule(2)
def on_shards(p: Proposal) -> str:
    return "on_shards({t}, lambda v: v * {number})"


foreach = Rules("foreach", kinds="f", ranks=(0, 4))
_LISTS = "[{t}, {u}], [{same}, {u} * 2]"
foreach(
    "foreach-add",
    f"torch._foreach_{{add|sub}}({_LISTS}{{|, alpha={{number}}}})",
    2,
    arithmetic=EXACT,
)
foreach("foreach-scalar", "torch._foreach_{add|sub|mul|div}([{t}, {u}], {{number}|[2, -3]})", 2)
foreach(
    "foreach-binary",
    f"torch._foreach_{{mul|maximum|minimum|clamp_min|clamp_max}}({_LISTS})",
    2,
    arithmetic=EXACT,
)
foreach(
    "foreach-unary",
    "torch._foreach_{neg|abs|sqrt|rsqrt|reciprocal|sign}([{positive}, {u}.abs() + 1])",
    2,
)
foreach("foreach-pow", "torch._foreach_pow([{positive}, {u}.abs() + 1], {2|0.5|[2, 3]})", 0.5)
foreach("foreach-addcmul", f"torch._foreach_addcmul({_LISTS}, [{{t}}, {{u}}], {{number}})", 1)
foreach("foreach-addcdiv", "torch._foreach_addcdiv([{t}], [{same}], [{positive}], {number}) * 2", 1)
foreach("foreach-lerp", f"torch._foreach_lerp({_LISTS}, {{0.25|0.75}})", 1)
foreach("foreach-norm", "torch._foreach_norm([{t}, {u}], {2|1})", 0.7)
