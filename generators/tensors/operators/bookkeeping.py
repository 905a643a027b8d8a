"""Lines that change what a tensor is, and not its elements: its shape, memory, history or `.grad`.

Each works on a tensor or a layer of its own, so that what is known of other values stays true.
"""

import textwrap

from generators.builder import require
from generators.tensors.model import RESULT, Traits, fixed
from generators.tensors.operators.transforms import POINTWISE, body_of
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, Rules

book = Rules("bookkeeping", arithmetic=EXACT, portable=False, most=16, ranks=(1, 4))

_RESHAPINGS = (
    *("transpose_(0, -1)", "unsqueeze_({0|-1})", "unsqueeze_(0).squeeze_(0)", "swapaxes_(-1, 0)"),
    *("transpose_(0, -1).transpose_(-1, 0)", "as_strided_(OWN.shape[:1], OWN.stride()[:1])"),
)
_WITHOUT_HISTORY = (
    *("resize_(OWN.numel())", "resize_(1)", "set_(OWN * 2)", "set_(other)"),
    *("data = OWN * 2", "data = other"),
)
_ITSELF = "OWN{|||.contiguous()|.to(OWN.dtype)|.add_(1)}"
"""Calls that may give the very tensor back, and no view of it."""
_WRITES = ("OWN.{add_(1)|mul_(2)}", "OWN[{0|-1}] = 3", "view.{add_(2)|neg_()}", "other.sub_(1)")
_READS = ("early = OWN * 3", "early = OWN.clone()", "early = view + 1", "early = OWN.sum(0)")


@book.rule(4)
def metadata_write(p: Proposal) -> str:
    """It comes between views, reads and writes of an argument or of an intermediate."""
    require(p.t.count > 1)
    own, start, changes = "own", ["own = {t} * 2"], [*_RESHAPINGS]
    if p.chance(0.5):
        own, start = p.scene.argument(p.t.shape, p.t.dtype, grad=False, written=True).name, []
    changes += ["detach_()"] * 3 if start and p.t.grad else _WITHOUT_HISTORY
    if p.scene.style.subclassed:  # eager mode cannot resize a wrapper of a CUDA tensor
        changes = [change for change in changes if not change.startswith("resize_")]
    steps = [f"{_ITSELF}.{p.pick(*changes)}" for _ in range(p.pick(1, 1, 2))]
    steps += [p.pick(*_READS), *p.scene.random.sample(_WRITES, p.pick(0, 1, 1, 2))]
    p.scene.random.shuffle(steps)
    results = "{OWN + 1|OWN + 1|OWN.flip(0)}, early{|, view * 2|, view * 2|, view|, other + 1}"
    code = p.fill("\n".join([*steps, f"{RESULT} = {results}"]))
    start += ["view = OWN{[0]|[1:]|.view_as(OWN)|.transpose(0, -1)|.detach()|.data}"] * (
        "view" in code
    )
    start += ["other = {t}.detach() + 1"] * ("other" in code)
    return "\n".join([*start, code]).replace("OWN", own)


_SWITCHES = "no_grad()", "set_grad_enabled(False)", "inference_mode()"


@book.rule(3, grad=True)
def grad_mode_switched(p: Proposal) -> str:
    """What is computed or viewed without a history then meets what has one."""
    body = body_of(p, *POINTWISE, "views", "views", "copies", "modules", "transforms")
    block = f"kept = (lambda v: {body})({{{{t}}|live}})"
    for mode in [*["enable_grad()"] * p.chance(0.25), p.pick(*_SWITCHES)]:
        block = f"with torch.{mode}:\n{textwrap.indent(block, '    ')}"
    results = "{kept + 1, live|kept.clone(), live * 2|kept.sum() * live|kept.clone() * live.sum()}"
    return f"live = {{t}} * 2\n{block}\n{RESULT} = {results}"


_LEARNING = """\
class NAME(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros({shape}))
        self.fast = nn.Parameter(torch.zeros({shape}))

    def forward(self, v):
{steps}
        return v"""
_HAS_GRAD = "if self.fast.grad is not None:\n    "
_GIVING = (
    "self.fast.grad = v.detach(){ * 2|.clone()}",
    "self.fast.grad = torch.ones_like(self.fast)",
    "if self.fast.grad is None:\n    self.fast.grad = v.detach() + 1",
    "(self.fast * v.detach()).{sum|mean}().backward()",
    "(self.fast.grad,) = torch.autograd.grad((self.fast.square() * v.detach()).sum(), self.fast)",
)
_USING = (
    _HAS_GRAD + "v = v + self.fast.grad",
    _HAS_GRAD + "self.fast.grad{.mul_(0.5)|.clamp_(-1, 1)| += 1| /= 2|.data.neg_()|[0] = 2}",
    _HAS_GRAD + "self.fast.grad = self.fast.grad {* 0.5|+ v.detach()}",
    _HAS_GRAD + "self.weight.grad = self.fast.grad.clone()",
    _HAS_GRAD + "self.fast.data.sub_(self.fast.grad, alpha=0.25)",
    _HAS_GRAD + "old, self.fast.grad = self.fast.grad, None\n    v = v - old",
    "{self.fast.grad = None|self.zero_grad()|self.zero_grad(set_to_none=False)|del self.fast.grad}",
    "v = v + (self.fast.grad is None) + sum(w.grad is not None for w in self.parameters())",
    "v = v + self.fast{|.detach()}",
    "self.weight.requires_grad_(False)\nv = v + self.weight\nself.weight.requires_grad_(True)",
    "self.weight.requires_grad = False\nv = v - self.weight\nself.weight.requires_grad = True",
    "v = v * self.weight",
)


@book.rule(4, grad=True)
def own_gradients(p: Proposal) -> str:
    """A layer sets, reads and edits its `.grad`, as optimizers and inner loops of training do."""
    require(p.t.count)
    steps = [p.pick(*_GIVING), *p.scene.random.sample(_USING, p.pick(2, 3, 4))]
    p.scene.random.shuffle(steps)
    p.traits |= Traits(recomputes=True)
    code = textwrap.indent("\n".join([*steps, "v = v + self.weight"]), " " * 8)
    source = _LEARNING.format(shape=tuple(map(fixed, p.t.shape)), steps=code)
    return f"{p.layer(p.define('Block', source) + '()', written=True)}({{t}})"
