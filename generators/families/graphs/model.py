"""Blocks like a transformer's, on batches whose size and length both change from call to call.

On a GPU the sizes are a real model's, which are too large to vet line by line. Every part is smooth
and keeps its values near 1, so the program is sound by construction.
"""

import textwrap

from generators.builder import Builder
from generators.families.graphs.backward import backward_pass
from generators.features import statement
from generators.inductor_options import Has
from generators.model import Place
from generators.values import Dim, Range, Tensor

_HEADS = "q, k, v = self.project(x).unflatten(-1, (3, {heads}, -1)).permute(2, 0, 3, 1, 4)\n"
_PROJECT = "self.project = nn.Linear(width, 3 * width)"
_PARTS = {
    "class-token": (
        0.35,
        "self.first = nn.Parameter(torch.randn(1, 1, width))",
        "x = torch.cat([self.first.expand(len(x), -1, -1), x], 1)",
    ),
    "positions": (
        0.25,
        "self.positions = nn.Parameter(torch.randn(320, width))",
        "x = x + self.positions[: x.shape[1]]",
    ),
    "norm-first": (0.6, "self.before = nn.{norm}(width)", "x = self.before(x)"),
    "attention": (
        0.45,
        _PROJECT,
        _HEADS
        + "x = x + F.scaled_dot_product_attention(q, k, v{causal}).transpose(1, 2).flatten(2)",
    ),
    "written-attention": (
        0.2,
        "self.keys = nn.Linear(width, width, bias=False)",
        "x = x + (x @ self.keys(x).mT / x.shape[-1]).softmax(-1) @ x",
    ),
    "convolution": (
        0.2,
        "self.along = nn.Conv1d(width, width, 3, padding=2, groups=width)",
        "x = x + self.along(x.mT)[..., : x.shape[1]].mT",
    ),
    "shift": (0.15, "", "x = x + F.pad(x, (0, 0, 1, -1)) / 2"),
    "halved": (0.15, "", "x = x[:, : x.shape[1] // 2 * 2].unflatten(1, (-1, 2)).mean(2)"),
    "norm-between": (0.5, "self.between = nn.{norm}(width)", "x = self.between(x)"),
}
"""Each with its share, what the block makes for it, and what it does with `x`."""
_FEED = "self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)"
_FEEDING = {
    "plain": "x = x + self.down(F.gelu(self.up(x)))",
    "flat": "x = x + self.down(F.silu(self.up(x.flatten(0, 1)))).view_as(x)",
    "checkpointed": "x = x + self.down(checkpoint(self.up, x.tanh(), use_reentrant=False).tanh())",
}
_POOLED = {"mean": "{}.mean(1)", "first": "{}[:, 0]", "last": "{}[:, -1]"}
_BLOCK = """\
class {name}(nn.Module):
    def __init__(self, width):
        super().__init__()
{made}

    def forward(self, x):
{done}
        return x"""


def blocks(b: Builder, width: int) -> str:
    """The name of a new `nn.Sequential` of blocks, each with the layers `up` and `down`."""
    name, model = b.name("Block"), b.name("model")
    parts = [part for label, (share, *part) in _PARTS.items() if b.maybe(f"model.{label}", share)]
    parts.append([_FEED, b.variant("model.feeding", _FEEDING, 0.4)])
    if b.maybe("model.norm-last", 0.5):
        parts.append(["self.after = nn.{norm}(width)", "x = self.after(x)"])
    holes = {"norm": b.pick("LayerNorm", "LayerNorm", "RMSNorm"), "heads": width // b.pick(8, 16)}
    holes["causal"] = b.pick("", ", is_causal=True")
    made, done = (
        textwrap.indent("\n".join(filter(None, lines)).format(**holes), " " * 8)
        for lines in zip(*parts, strict=True)
    )
    b.emit(Place.MODULE, _BLOCK.format(name=name, made=made, done=done), name)
    listed = ", ".join([f"{name}({width})"] * (1 + b.maybe("model.two-blocks", 0.25)))
    b.emit(
        Place.SETUP, f"torch.manual_seed(0)\n{model} = nn.Sequential({listed}).to(device)", model
    )
    for trait in ("graph", "inexact"):
        b.note(trait)
    return model


def batches(b: Builder, sizes: list[tuple[int, int, int]], seed: str = "") -> str:
    """The name of a new argument with these shapes on the calls. `seed` is added to theirs."""
    x = b.name("x")
    codes = [f"{x} = small_values({s}, {n}{seed}, device) / 4" for n, s in enumerate(sizes)]
    b.emit(Place.ARGUMENT, codes[0], x)
    for call in range(1, b.frame.calls):
        b.change(call, codes[call], x)
    return x


def pooled(b: Builder, code: str) -> str:
    """The name of a new result, with one row for each sequence."""
    result = b.name("t")
    b.emit(Place.BODY, f"{result} = {b.variant('model.pooled', _POOLED, 0.6).format(code)}", result)
    b.show(result)
    return result


@statement("tensors", 0)
def model(b: Builder) -> None:
    """Other statements can go on from a corner of its result."""
    is_real = b.frame.gpu and b.maybe("model.real-sizes", 0.4)
    width = b.pick(128, 256, 384) if is_real else b.pick(16, 32, 48)
    rows, lengths = ((32, 48, 96, 128, 160), (96, 144, 196, 256)) if is_real else _SMALL
    sizes = [(b.pick(*rows), b.pick(*lengths), width) for _ in range(b.frame.calls)]
    if not b.maybe("model.changing-sizes", 0.7):
        sizes = sizes[:1] * b.frame.calls
    net = blocks(b, width)
    result = pooled(b, f"{net}({(x := batches(b, sizes))})")
    b.observe(f"{x}[:8]", place=Place.AFTER)  # a compiler may write to it
    corner = Tensor(b.name("t"), "float32", (Dim("2", 2), Dim("8", 8)), Range(1, None))
    b.add(corner, f"{corner} = {result}[:2, :8].detach().tanh()")
    b.draft.contents |= Has.REDUCTION | Has.PRODUCT
    if len(set(sizes)) > 1:
        b.note("sizes vary")
    if b.frame.exports or not b.maybe("model.trained", 0.7):
        return
    if not is_real:
        backward_pass(b, [result], {net: True}, "", may_wait=True)
        return
    # Sums over so many rows always differ in float32, and measuring by how much takes minutes.
    b.emit(Place.AFTER, f"backpropagate({result})", writes=(net,))
    b.observe(f"[weight.grad.bfloat16() for weight in {net}.parameters()]", place=Place.AFTER)
    b.note("grad")
    b.note("backward")


_SMALL = (2, 3, 4, 6, 8), (9, 16, 24, 33, 67)
