"""Layers of `torch.nn`, in training or in evaluation mode, with their weights and buffers."""

from generators.builder import require
from generators.tensors.model import fixed
from generators.tensors.operators.products import per_axis, width
from generators.tensors.proposal import Proposal, hole
from generators.tensors.rules import EXACT, Rules

module = Rules("modules", portable=False, most=16)
# These hold an activation, which a rounded value inside them could meet at its kink.
block = module.but(fragile=True)


@hole
def features(p: Proposal) -> int:
    require(p.t.rank and 0 < fixed(p.t.shape[-1]) <= 300)
    return fixed(p.t.shape[-1])


@hole
def channels(p: Proposal) -> int:
    require(p.t.rank > 1 and p.t.shape[1])
    return fixed(p.t.shape[1])


def _layer(
    name: str, constructor: str, weight: float, rules: Rules = module, **fields: object
) -> None:
    rules.rule(weight, name=f"nn-{name}", **fields)(lambda p: f"{p.layer(constructor)}({{t}})")


@hole
def axes(p: Proposal) -> int:
    return max(p.t.rank - 2, 1)


@hole
def convolution(p: Proposal) -> str:
    """The arguments of a convolution layer that follow its channels."""
    kernel, stride = (per_axis(p, p.t.rank - 2, *options) for options in ((1, 2, 3, 3), (1, 1, 2)))
    mode = p.fill('{||, padding_mode="{reflect|replicate|circular}"}')
    return f"{kernel}, {stride}, {p.pick(0, 1, 1)}{p.fill('{||, bias=False}')}{mode}"


_NORMED = "{|, eps=0.25}{|, momentum=0.5}{||, affine=False}"
_ACTIVATION = (
    "nn.{ReLU()|ReLU(inplace=True)|GELU()|SiLU()|Tanh()|LeakyReLU(0.25)|Hardswish()|ELU(2.0)}"
)
_layer("linear", "nn.Linear({features}, {3|4|8}{||, bias=False})", 3, arithmetic=EXACT)
_layer("conv", "nn.Conv{axes}d({channels}, {2|3|4}, {convolution})", 2.5, ranks=(3, 5))
_layer("conv-transpose", "nn.ConvTranspose{axes}d({channels}, 2, {2|3}, {1|2})", 0.5, ranks=(3, 4))
_layer("batch-norm", f"nn.BatchNorm{{axes}}d({{channels}}{_NORMED})", 3, ranks=(2, 5))
_layer(
    "instance-norm",
    "nn.InstanceNorm{axes}d({channels}, affine={flag}, track_running_stats={True|False})",
    0.5,
    ranks=(3, 4),
)
_layer("layer-norm", "nn.LayerNorm({features}{|, eps=0.25}{||, bias=False})", 1.5)
_layer("rms-norm", "nn.RMSNorm({features}, eps={1e-6|0.25})", 0.8)
_layer("group-norm", "nn.GroupNorm({1|2|{channels}}, {channels}{|, eps=0.25})", 0.8)
_layer("prelu", "nn.PReLU({1|{channels}})", 0.3, arithmetic=EXACT)
_layer("gru-cell", "nn.{GRUCell|RNNCell}({features}, 3)", 0.3, ranks=(1, 2))
_layer("lstm-cell", "nn.LSTMCell({features}, 3)", 0.3, ranks=(1, 2))
_layer(
    "mlp",
    f"nn.Sequential(nn.Linear({{features}}, 6), {_ACTIVATION}, nn.Linear(6, {{features}}))",
    1.5,
    block,
)
_layer(
    "conv-block",
    "nn.Sequential(nn.Conv{axes}d({channels}, 4, {convolution}),"
    f" nn.BatchNorm{{axes}}d(4{_NORMED}), {_ACTIVATION})",
    2,
    block,
    ranks=(3, 4),
)
_layer(
    "encoder",
    "nn.TransformerEncoderLayer({features}, {1|2}, 8, 0.0, {'relu'|'gelu'},"
    " batch_first={flag}, norm_first={True|False})",
    0.3,
    block,
    ranks=(3, 3),
    most=4,
)


@module.rule(1, kinds="i", ranks=(1, 3), jumps=True, arithmetic=EXACT)
def nn_embedding(p: Proposal) -> str:
    layer = p.layer(f"nn.Embedding(7, {width(p)}{{|, padding_idx={{0|2|-1}}}})", p.scene.dtype)
    return f"{layer}({{t}}.long() % 7)"


@module.rule(0.6, ranks=(3, 3), most=4)
def nn_attention(p: Proposal) -> str:
    layer = p.layer("nn.MultiheadAttention({features}, {1|2}, batch_first={flag})")
    return f"{layer}({{t}}, {{same}}, {{same}}{{)|, need_weights=False)[0]}}"
