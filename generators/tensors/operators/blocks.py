"""Modules as users write and wire them: with state, hooks, shared and computed weights."""

import textwrap

from generators.builder import require
from generators.tensors.model import Traits, fixed
from generators.tensors.operators.transforms import POINTWISE, body_of
from generators.tensors.proposal import Proposal
from generators.tensors.rules import Rules, apply_rule

block = Rules("blocks", portable=False, most=16, ranks=(1, 4))

_STATEFUL = """\
class NAME(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros({size}))
        self.register_buffer("state", torch.zeros({shape})){counter}

    def forward(self, v):
{steps}
        return {returned}"""
_COUNTER = '\n        self.register_buffer("step", torch.tensor(0))'
_READS = (
    *("v = v * self.weight", "v = v {+|-|*} self.state", "v = v * self.state.clone()"),
    *("v = v + self.state.mean(0)", "v = v * (self.state + self.weight)", "v = v + self.weight"),
    "v = (v * self.state.flip(-1)).tanh()",
)
_UPDATES = (
    "self.state.mul_(0.5).add_(v.detach())",
    "self.state.copy_(v.detach())",
    "self.state {+=|-=|*=} {2|0.5}",
    "self.state = self.state * 0.5 + v.detach()",
    "self.state = self.state.roll(1, {0|-1})",
    "self.state.copy_(self.state.roll(1, {0|-1}))",
    "self.state[{0|-1|1:|..., :1}] = v.detach().sum() / 8",
    "self.state[1:] = self.state[:-1].clone()",
    "with torch.no_grad():\n    self.state.lerp_(v, 0.25)",
    "with torch.no_grad():\n    self.weight.{clamp_(-0.5, 0.5)|mul_(0.5)|add_(self.state.amax())}",
    "self.state[self.step % len(self.state)] = v.detach()[0]\nself.step += 1",
    "self.state.index_copy_(0, self.step[None] % len(v), v.detach()[-1:])\nself.step.add_(1)",
    "self.step += 1\nv = v * self.step.clone()",
    "if self.training:\n    self.state.add_(v.detach(), alpha=0.25)",
)
# Autograd does not notice these, so they come before anything that it could save.
_UNNOTICED = (
    "self.weight.data.{mul_(0.5)|clamp_(-0.5, 0.5)}",
    "self.weight.data = self.weight.data {* 0.5|+ 1}",
    "self.state.data = self.state.data + v.detach()",
    "self.state.data.copy_(v)",
)


@block.rule(6)
def own_state(p: Proposal) -> str:
    """It reads and updates a buffer and a weight in any order, as averages and caches do."""
    shape = tuple(map(fixed, p.t.shape))
    require(p.t.count)
    steps = p.scene.random.sample(_READS, p.pick(1, 2, 2))
    steps += p.scene.random.sample(_UPDATES, p.pick(1, 1, 2))
    p.scene.random.shuffle(steps)
    unnoticed = not p.scene.style.subclassed and p.chance(0.25)  # a wrapper ignores `.data =`
    code = "\n".join([p.pick(*_UNNOTICED)] * unnoticed + steps)
    returned = p.pick("v", "v", "v + self.state", "v, self.state.clone()", "v, self.state[:1]")
    p.traits |= Traits(read_only="[" in returned, recomputes=True)
    source = _STATEFUL.format(
        size=shape[-1],
        shape=shape,
        counter=_COUNTER * ("step" in code),
        steps=textwrap.indent(code, " " * 8),
        returned=returned,
    )
    layer = p.layer(f"{p.define('Block', source)}()", written=True)
    if "," not in returned and not unnoticed and p.chance(0.3):
        return f"{layer}({{t}}) {{+|-}} {layer}({{same}})"
    return f"{layer}({{t}})"


def _wired(p: Proposal, *lines: str, written: bool = False) -> str:
    """A call of the layer that these lines leave in `layer`."""
    require(p.t.count and p.t.shape[-1] == fixed(p.t.shape[-1]) <= 33)
    first = "layer = nn.Linear({features}, {features}{||, bias=False})"
    body = textwrap.indent("\n".join([first, *lines, "return layer"]), "    ")
    maker = p.define("make", f"def NAME():\n{body}")
    return f"{p.layer(f'{maker}()', written=written)}({{t}})"


_BETWEEN = "nn.{Tanh|SiLU|Identity}()"


@block.rule(2, most=4)
def shared_weights(p: Proposal) -> str:
    """Two layers have one weight, or one layer runs twice."""
    if p.chance(0.4):
        return _wired(p, f"layer = nn.Sequential(layer, {_BETWEEN}, layer)")
    tied = "other = nn.Linear({features}, {features})", "other.weight = layer.weight"
    return _wired(p, *tied, f"layer = nn.Sequential(layer, {_BETWEEN}, other)")


@block.rule(2, fragile=True)
def module_hooks(p: Proposal) -> str:
    hooks = (
        f"hook(lambda module, args, v: {body_of(p, *POINTWISE, closed=True)})",
        "hook(lambda module, args, v: v {+|*} args[0]{|, prepend=True})",
        "hook(lambda module, args, v: v.{mul_(2)|add_(module.weight[0])})",
        "pre_hook(lambda module, args: args[0] * {2|module.weight[0]})",
        "pre_hook(lambda module, args, kwargs: ((-args[0],), kwargs), with_kwargs=True)",
    )
    chosen = p.scene.random.sample(hooks, p.pick(1, 2))
    return _wired(p, *(f"layer.register_forward_{hook}" for hook in chosen))


@block.rule(1.5, grad=True)
def backward_hooks(p: Proposal) -> str:
    """On the layer, or on its weight."""
    hooks = (
        "register_full_backward_hook(lambda module, ins, outs: (ins[0] * {2|-1},))",
        "register_full_backward_pre_hook(lambda module, outs: (outs[0] * {3|-1},))",
        "weight.register_hook(lambda grad: grad {* 2|+ 1})",
    )
    chosen = p.scene.random.sample(hooks, p.pick(1, 2))
    return _wired(p, *(f"layer.{hook}" for hook in chosen))


@block.rule(2)
def functional_call(p: Proposal) -> str:
    """A layer runs with other weights, as in meta-learning, or with its own too."""
    layer, _, arguments = apply_rule(p, p.t, "modules", "blocks").name.partition("(")
    require(layer in p.scene.graph.givens and arguments == f"{p.t})")
    pairs = f"(name, w {{* 0.5|+ 0.25}}) for name, w in {layer}.named_parameters()"
    call = f"torch.func.functional_call({layer}, dict({pairs}), ({{t}},))"
    return f"{call}{{|| + {layer}({{t}})}}"


@block.rule(2)
def computed_weights(p: Proposal) -> str:
    """A parametrization computes the weight for each call. A spectral norm updates its vectors."""
    wrappers = (
        "parametrizations.weight_norm(layer{|, dim=1|, dim=None})",
        "parametrizations.spectral_norm(layer{|, n_power_iterations=2})",
        'parametrize.register_parametrization(layer, "weight", nn.{Tanh()|Softmax(-1)})',
    )
    wrapper = p.pick(*wrappers)
    # Eager's CUDA kernel for a weight norm has the precision of float32.
    require(p.t.dtype != "float64" or "weight_norm" not in wrapper)
    return _wired(p, f"nn.utils.{wrapper}", written="spectral" in wrapper)


@block.rule(0.7, kinds="i", ranks=(1, 3), jumps=True)
def renormed_embedding(p: Proposal) -> str:
    """The lookup scales the rows that it reads, in the weight itself."""
    layer = p.layer("nn.Embedding(7, {3|4}, max_norm={0.3|0.7})", p.scene.dtype, written=True)
    return f"{layer}({{t}}.long() % 7)"
