"""Operators that users define: `autograd.Function` and `torch.library.custom_op`.

A backward need not be the derivative of its forward, so a compiler that ignores it is noticed.
"""

from generators.builder import require
from generators.tensors.model import RESULT, least
from generators.tensors.operators.transforms import POINTWISE, body_of, transform
from generators.tensors.operators.writes import target, write
from generators.tensors.proposal import Proposal

_FUNCTION = """\
class NAME(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = {forward}
        ctx.save_for_backward({saved})
        ctx.gain = gain{marks}
        return {returned}

    @staticmethod
    def backward(ctx, {grads}):
        kept, other = ctx.saved_tensors
        return {first}, {second}, None"""
_MARKS = "\n        mask = w * 2\n        ctx.mark_non_differentiable(mask)"
_BACKWARDS = "grad * kept", "-grad", "grad * ctx.gain + other", "grad.clamp(-1, 1)", "grad"


@transform.rule(6, grad=True)
def autograd_function(p: Proposal) -> str:
    returned, grads, marks = p.pick(
        *[("result", "grad", "")] * 3,
        ("result, v - w", "grad, second", ""),
        ("result, v", "grad, second", ""),
        ("result, mask", "grad, _", _MARKS),
    )
    asked = "grad * other if ctx.needs_input_grad[1] else None"
    source = _FUNCTION.format(
        forward=f"{body_of(p, *POINTWISE, closed=True)} {{+|*|-}} w",
        saved=p.pick("v, w", "result, w", "v * 2, result", "w, w"),
        marks=marks,
        returned=returned,
        grads=grads,
        first=p.pick(*_BACKWARDS),
        second="second * 2"
        if "second" in grads
        else p.pick("grad * other", "None", "grad * ctx.gain", "grad", asked),
    )
    second = "{{same}|{same}|{same} * 2|{t} + 1}"
    return f"{p.define('Custom', source)}.apply({{t}}, {second}, {{2|3|0.5}})"


_GRADIENT_ALONE = """\
class NAME(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return {v.view_as(v)|v.view_as(v)|v.clone()|v.detach()|v.flatten()}

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return {grad * ctx.gain|grad.clamp(-1, 1)}.reshape(ctx.shape), None"""


@transform.rule(2.5, grad=True)
def changed_gradient(p: Proposal) -> str:
    """The values pass through, as in gradient reversal or clipping."""
    return f"{p.define('Custom', _GRADIENT_ALONE)}.apply({{t}}, {{-1|2|0.5}})"


_IN_PLACE = """\
class NAME(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w):
        v.mul_({2|-1}).add_(w)
        ctx.mark_dirty(v)
        return v

    @staticmethod
    def backward(ctx, grad):
        return {-grad|grad * 3}, {grad|None}"""


@transform.rule(1, grad=True)
def function_in_place(p: Proposal) -> str:
    """The tensor that it was given has the new history too."""
    operands = "{RESULT, {same}|RESULT, {same}|RESULT[:1], {same}[:1]}".replace("RESULT", RESULT)
    return f"{RESULT} = {{t}} * 2\n{p.define('Custom', _IN_PLACE)}.apply({operands})"


_RECORDING = """\
class NAME(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, record):
        {steps}
        return {{v * 2|v.clone()|v * record[0]}}

    @staticmethod
    def backward(ctx, grad):
        {later}return grad * ctx.kept[0], None"""


@transform.rule(2, grad=True)
def recording_function(p: Proposal) -> str:
    """It keeps statistics in a tensor that it is given, as the scaling of float8 layers does."""
    update = "record{.add_(1)|.copy_(record.roll(1))|[0] = v.flatten()[0]|.mul_(-1)}"
    steps = [update, "ctx.kept, ctx.record = {record|record.clone()|record * 2}, record"]
    later = "ctx.record{[1] = grad.sum()|[1:].mul_(2)}\n        " * p.chance(0.4)
    source = _RECORDING.format(steps="\n        ".join(steps[:: p.pick(1, -1)]), later=later)
    record = p.scene.argument((3,), p.t.dtype, domain="nonzero", grad=False, written=True)
    return f"{p.define('Custom', source)}.apply({{t}}, {record})"


_OPERATOR = """\
@torch.library.custom_op("case::NAME", mutates_args=())
def NAME(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return ({forward} + w * gain).to(v.dtype){layout}


NAME.register_fake(lambda v, w, gain: v.new_empty(v.shape){layout})"""
_ITS_GRADIENT = """
NAME.register_autograd(
    lambda ctx, grad: (grad * ctx.saved_tensors[0], {-grad|None}, None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward({inputs[1]|output}),
)"""


@transform.rule(3)
def custom_operator(p: Proposal) -> str:
    layout = p.pick(".contiguous()", *[".mT.contiguous().mT"] * (p.t.rank > 1))
    source = _OPERATOR.format(forward=body_of(p, *POINTWISE, closed=True), layout=layout)
    name = p.define("operator", source + _ITS_GRADIENT * p.scene.differentiated)
    return f"{name}({{t}}, {{same}}, {{2.0|-0.5}})"


_WRITING = """\
@torch.library.custom_op("case::NAME", mutates_args={mutated})
def NAME({parameters}) -> None:
    {body}"""


@write.rule(3, grad=False)
def custom_write(p: Proposal) -> str:
    """To one tensor, to two parts of one, or to a list of them."""
    inner = target(p)
    parts = "{t}[{before}:1], {t}[{before}-1:]"
    mutated, parameters, body, arguments = p.pick(
        *[('["v"]', "v: torch.Tensor, w: torch.Tensor", "v.mul_(2).add_(w)", "{t}, {u}.detach()")]
        * 2,
        ('["v", "w"]', "v: torch.Tensor, w: torch.Tensor", "w.mul_(2).add_(v.add_(1))", parts),
        ('["vs"]', "vs: list[torch.Tensor]", "vs[0].add_(vs[1].mul_(2))", f"[{parts}]"),
    )
    require(parts not in arguments or least(inner.size) > 1)
    source = _WRITING.format(mutated=mutated, parameters=parameters, body=body)
    return inner.fill(f"{p.define('operator', source)}({arguments})")
