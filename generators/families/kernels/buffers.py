"""Runs of writes to shared memory by kernels and custom operators, with reads in between.

A workspace has two vectors of one length that do not overlap. A writer updates `dst` from `src`
lane by lane, and about doubles the largest value at most, so all values stay exact.
"""

from dataclasses import dataclass

from generators.builder import Builder, require
from generators.features import statement
from generators.helpers import data
from generators.model import Place
from generators.render import indent
from generators.values import Dim, Range, Tensor

_KERNEL = """\
@triton.jit
def {name}(dst, src, dst_stride, src_stride, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    target = dst + offs * dst_stride
    v = tl.load(src + offs * src_stride, mask=mask)
{body}"""
_TUNER = """\
@triton.autotune(
    configs=[triton.Config({"BLOCK": 16}), triton.Config({"BLOCK": 32})],
    key=["n"],
    restore_value=["dst"],
)
"""
_UPDATES = {
    "add": "tl.store(target, tl.load(target, mask=mask) + v, mask=mask)",
    "overwrite": "tl.store(target, v + 1, mask=mask)",
    "some-lanes": "tl.store(target, v + 1, mask=mask & (offs % 3 == 0))",
    "atomic": "tl.atomic_add(target, v, mask=mask)",
    "clear-first": "tl.store(target, v * 0, mask=mask)\n"
    "tl.debug_barrier()\n"
    "tl.store(target, tl.load(src + offs * src_stride, mask=mask) + 1, mask=mask)",
    "swap": "w = tl.load(target, mask=mask)\n"
    "tl.debug_barrier()\n"
    "tl.store(target, v + 1, mask=mask)\n"
    "tl.store(src + offs * src_stride, w, mask=mask)",
}
_HALVES = {
    "rows": "{0}[0], {0}[1]",
    "unbound": "{0}.unbind()",
    "chunks": "{0}.view(-1).split({0}.shape[1])",
    "interleaved": "{0}.view(-1)[::2], {0}.view(-1)[1::2]",
    "columns": "{0}.view(-1, 2).t()[0], {0}.view(-1, 2)[:, 1]",
    "shortened": "{0}[0, 1:], {0}[1, :-1]",
}
_READS = {
    "scaled": "{} * 2",
    "copy": "{}.clone()",
    "no-op": "{} * 1",
    "flipped": "{}.flip(0)",
    "sum": "{}.sum()",
    "joined": "torch.cat([{0}, {0}])",
}


@dataclass(frozen=True)
class Workspace:
    halves: tuple[str, str]
    names: tuple[str, ...]
    """All that share memory with a half."""


@dataclass(frozen=True)
class Writer:
    call: str
    """With `{dst}` and `{src}`."""
    may_alias: bool = False
    """Whether `src` may be `dst` itself."""


def _workspace(b: Builder, t: Tensor) -> Workspace:
    halves, flat = (b.name("left"), b.name("right")), f"{t}.flatten()"
    outlives, length = b.maybe("buffer.outlives-call", 0.4), b.pick(5, 8, 19)
    place = Place.SETUP if outlives and b.maybe("buffer.captured", 0.25) else Place.ARGUMENT
    separate = b.maybe("buffer.separate", 0.4)
    if separate and outlives:
        for half, step in zip(halves, (3, 5), strict=True):
            b.emit(place, f"{half} = {data((length,), t.dtype, step)}", half)
            b.show(half)
        return Workspace(halves, halves)
    if separate:
        pairs = {
            "computed": (f"{flat} + 1", f"{flat} * 2"),
            "equal": (f"{flat} + 1",) * 2,
            "constant": (f"{t}.new_ones({t}.numel())",) * 2,
            "copies": (f"{flat}.clone()",) * 2,
        }
        for half, code in zip(halves, b.variant("buffers", pairs, 0.75), strict=True):
            b.emit(Place.BODY, f"{half} = {code}", half)
        return Workspace(halves, halves)
    whole = b.name("whole")
    if outlives:
        b.emit(place, f"{whole} = {data((2, length), t.dtype, 5)}", whole)
    else:
        origins = {
            "stacked": f"torch.stack([{flat}, {flat} * 2])",
            "repeated": f"{flat}.repeat(2, 1)",
            "broadcast": f"{flat} + {t}.new_ones(2, 1)",
            "filled": f"{t}.new_ones(2, {t}.numel())",
        }
        b.emit(Place.BODY, f"{whole} = {b.variant('buffers', origins, 0.75)}", whole)
    views = b.variant("halves", _HALVES, 0.6).format(whole)
    b.emit(Place.BODY, f"{', '.join(halves)} = {views}", *halves)
    b.show(whole)
    return Workspace(halves, (whole, *halves))


def _kernel_writer(b: Builder) -> Writer:
    kernel, name = b.name("kernel"), b.name("update")
    update = b.variant("update", _UPDATES, 0.6)
    swaps = update == _UPDATES["swap"]
    source, block = _KERNEL.format(name=kernel, body=indent(update)), ", BLOCK=16"
    if not swaps and b.maybe("kernel.autotuned", 0.25):
        b.note("tunes")
        source, block = _TUNER + source, ""
    b.emit(Place.MODULE, source, kernel)
    header = f"def {name}(dst, src):"
    as_operator = b.maybe("launch.triton-op", 0.15)
    if as_operator:
        written = ["dst", "src"] if swaps else ["dst"]
        header = (
            f'@torch.library.triton_op("case::{name}", mutates_args={written})\n'
            f"def {name}(dst: torch.Tensor, src: torch.Tensor) -> None:"
        )
        kernel = f"torch.library.wrap_triton({kernel})"
    launcher = (
        f"{header}\n    n = dst.numel()\n"
        '    grid = lambda meta: (triton.cdiv(n, meta["BLOCK"]),)\n'
        f"    {kernel}[grid](dst, src, dst.stride(0), src.stride(0), n{block})"
    )
    b.emit(Place.MODULE, launcher, name)
    return Writer(name + "({dst}, {src})", may_alias=not (as_operator or "barrier" in update))


def _operator_writer(b: Builder) -> Writer:
    name, both = b.name("update"), "dst: torch.Tensor, src: torch.Tensor"
    schemas = {
        "one": (both, ["dst"], "dst.add_(1).add_(src)", "{dst}, {src}"),
        "both": (both, ["dst", "src"], "dst.add_(src)\n    src.neg_()", "{dst}, {src}"),
        "keywords": (both, ["dst"], "dst.fill_(1).add_(src)", "src={src}, dst={dst}"),
        "list": (
            "parts: list[torch.Tensor]",
            ["parts"],
            "parts[0].add_(parts[1])\n    parts[1].neg_()",
            "[{dst}, {src}]",
        ),
        "optional": (
            "src: torch.Tensor, spare: torch.Tensor | None, dst: torch.Tensor | None",
            ["spare", "dst"],
            "dst.sub_(src)",
            "{src}, None, {dst}",
        ),
        "default": (
            both + ", step: float = 1.0",
            ["dst"],
            "dst.add_(step).add_(src)",
            "{dst}, {src}",
        ),
    }
    parameters, written, body, arguments = b.variant("schema", schemas, 0.7)
    header = f'@torch.library.custom_op("case::{name}", mutates_args={written})'
    b.emit(Place.MODULE, f"{header}\ndef {name}({parameters}) -> None:\n    {body}", name)
    return Writer(f"{name}({arguments})")


def _write(b: Builder, space: Workspace, writer: Writer) -> None:
    dst, other = space.halves[:: b.pick(1, -1)]
    sources = {
        "other-half": other,
        "computed": f"{other} - 1",
        "own-copy": f"{dst}.clone()",
        "own-reverse": f"{dst}.flip(0)",
        "broadcast": f"{other}[:1].expand_as({dst})" if writer.may_alias else other,
        "itself": dst if writer.may_alias else other,
    }
    code = writer.call.format(dst=dst, src=b.variant("written-from", sources, 0.45))
    if b.maybe("buffer.read-before", 0.4):
        b.observe(b.variant("buffer-read", _READS, 0.7).format(dst))
    b.emit(Place.BODY, code, writes=space.names)
    if b.maybe("buffer.torch-write", 0.2):
        code = b.pick(f"{dst}.sub_(1)", f"{other}.copy_({dst})", f"{dst}[:1] = 2")
        b.emit(Place.BODY, code, writes=space.names)


def _run_writes(b: Builder, *, by_kernel: bool) -> None:
    require(not b.frame.may_be_empty)
    t = b.plain_tensor(most=64)
    require(t.dtype == "float32" and t.range.exact and (t.range.bits or 0) <= 4)
    require(t.count <= 512)
    space = _workspace(b, t)
    writer = _kernel_writer(b) if by_kernel else _operator_writer(b)
    _write(b, space, writer)
    for feature in ("buffer.second-write", "buffer.third-write"):
        with b.inside(b.ask(feature)):
            if b.maybe(feature, 0.4):
                _write(b, space, writer)
    if b.maybe("buffer.view-returned", 0.2):
        b.note("aliases")
        b.show(space.halves[0])
    name = b.name("t")
    count = max(t.count, 19)
    result = Tensor(name, t.dtype, (Dim(f"size of {name}", count),), Range(99_000, 4))
    b.add(result, f"{name} = {space.halves[0]} - {space.halves[1]} * 2")
    b.show(name)


@statement("triton", 6)
def shared_buffers(b: Builder) -> None:
    """Launch one kernel several times on the parts of a buffer."""
    _run_writes(b, by_kernel=True)


@statement("tensors", 2)
def mutating_operator(b: Builder) -> None:
    """Call a custom operator that writes to its arguments."""
    _run_writes(b, by_kernel=False)
