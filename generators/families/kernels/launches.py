"""Puts a kernel together, writes its launcher, and launches it from the trace."""

from dataclasses import replace

from generators.builder import Builder, require
from generators.families import inputs
from generators.families.kernels import access, autotuning, terms
from generators.families.kernels.draft import Kernel, constexpr
from generators.families.kernels.shapes import SHAPES, STORES
from generators.families.numbers import gradients
from generators.families.wrappers import wrapped
from generators.features import statement
from generators.model import Place
from generators.render import indent
from generators.values import Function, Range, Tensor

_FUNCTION = """\
class {name}(torch.autograd.Function):
    @staticmethod
    def forward(ctx, src):
        return {launcher}(src)

    @staticmethod
    def backward(ctx, grad):
        return {launcher}(grad)"""


def _draft(b: Builder, *, prune: bool) -> Kernel:
    t = b.plain_tensor(most=300)
    if b.maybe("kernel.own-input", 0.2):
        dtypes = {name: name for name in ("float32", "float16", "bfloat16", "float64")}
        t = inputs.new_tensor(b, b.variant("dtype", dtypes), tame=True)
    k = SHAPES(b, t)
    k.parameters.append(constexpr("BLOCK", str(b.pick(16, 32))))
    if t.dtype.endswith("16"):
        k.terms.append("v = v.to(tl.float32)")
    for _ in range(b.pick(1, 1, 2, 3)):
        terms.TERMS(b, k)
    if k.index:
        STORES(b, k)
    terms.add_inert_source(b, k)
    access.vary_grid(b, k)
    if prune or b.maybe("kernel.autotuned", 0.4):
        autotuning.autotune(b, k, prune=prune)
    return k


def _block(lines: list[str]) -> str:
    return indent("\n".join(lines))


def _source(k: Kernel, name: str, *more_terms: str) -> str:
    jit = f"@triton.jit({', '.join(k.jit_options)})" if k.jit_options else "@triton.jit"
    header = [*k.decorators, jit, f"def {name}({', '.join(map(str, k.parameters))}):"]
    return "\n".join([*header, _block([*k.preamble, *k.load, *k.terms, *more_terms, *k.store])])


def _define_kernels(b: Builder, k: Kernel) -> list[str]:
    """Expressions for the kernel, and for any namesake that is launched beside it."""
    stems = {
        "usual": "kernel",
        "private": "_kernel",
        "like-inductor": "triton_poi_fused_",
        "like-buffer": "buf",
    }
    name = b.name(b.variant("kernel-name", stems, 0.08))
    k.parameters.sort(key=lambda p: (bool(p.default), p.by_keyword))
    if k.in_place or not b.maybe("kernel.namesake", 0.08):
        return [access.hold(b, name, _source(k, name))]
    other = b.name("earlier")
    sources = [_source(k, name, "v = v + 2"), f"{other} = {name}", _source(k, name)]
    b.emit(Place.MODULE, "\n\n\n".join(sources), name, other)
    k.values += Range(16)
    if not b.maybe("kernel.rebound", 0.4):
        return [name, other]
    k.changes = True
    b.change(b.later_call(), f"{name} = {other}", name)
    return [name]


def _arguments(b: Builder, k: Kernel) -> list[str]:
    given = [p for p in k.parameters if p.argument]
    positional = sum(not p.by_keyword for p in given)
    if not k.positional:
        counts = {"usual": positional, "keywords": 0, "some-keywords": 2}
        positional = b.variant("passed", counts, 0.15)
    keywords = [f"{p.name}={p.argument}" for p in given[positional:]]
    if b.maybe("passed.out-of-order", 0.1):
        keywords.reverse()
    return [p.argument for p in given[:positional]] + keywords


def _launch(b: Builder, k: Kernel, kernel: str, *, as_operator: bool) -> str:
    """The statement that launches the kernel."""
    arguments = _arguments(b, k)
    block = next(p.argument for p in k.parameters if p.name == "BLOCK")
    grid = k.grid.replace("BLOCK", block)
    if ("BLOCK" in k.grid and not block) or b.maybe("grid.lambda", 0.3):
        grid = access.grid_function(b, k)
    if block:
        options = {
            "none": [],
            "warps": ["num_warps=2"],
            "stages": ["num_stages=1"],
            "fusion": ["enable_fp_fusion=False"],
        }
        arguments += b.variant("launch-option", options, 0.15)
    if as_operator:
        kernel = f"torch.library.wrap_triton({kernel})"
    listed = ", ".join(arguments)
    forms = {
        "subscript": f"{kernel}[{grid}]({listed})",
        "run": f"{kernel}.run({listed}, grid={grid}, warmup=False)",
        "bound-first": f"bound = {kernel}[{grid}]\nbound({listed})",
    }
    return b.variant("launch", forms, 0.15)


def _define_launcher(b: Builder, k: Kernel, kernel: str) -> Function:
    name = b.name("launch")
    traced = k.in_place or k.changes or "amount" in k.inputs
    as_operator = not traced and b.maybe("launch.triton-op", 0.12)
    parameters = ["src", *k.inputs]
    header = f"def {name}({', '.join(parameters)}):"
    if as_operator:
        typed = ", ".join(f"{parameter}: torch.Tensor" for parameter in parameters)
        header = f'@torch.library.triton_op("case::{name}", mutates_args=())\n'
        header += f"def {name}({typed}) -> torch.Tensor:"
    launch = _launch(b, k, kernel, as_operator=as_operator)
    body = _block([*k.prepare, k.allocate, launch, f"return {k.result}"])
    b.emit(Place.MODULE, f"{header}\n{body}", name)
    return Function(
        name, Range(0), "tensor", pure=not (k.in_place or k.changes), place=Place.MODULE
    )


def _operand(b: Builder, k: Kernel) -> Tensor:
    """A kernel that writes to its input gets one that nothing else reads."""
    if not k.in_place:
        return k.source
    t = k.source
    if set(t.shape) <= {b.frame.rows, b.frame.columns} and b.maybe("kernel.writes-argument", 0.5):
        t = inputs.new_tensor(b, t.dtype, t.shape, tame=True)
        k.values = Range(2000, None)  # it grows from call to call
    else:
        if b.maybe("kernel.original-lives", 0.5):  # the copy may not share its memory
            b.show((t := b.derive(t, f"-{t}", t.range)).name)
        t = b.derive(t, f"{t}.clone(memory_format=torch.contiguous_format)", t.range)
    b.widen(t, k.values)
    b.forget(t)
    b.show(t.name)
    return t


def _run_kernel(b: Builder, *, prune: bool) -> None:
    k = _draft(b, prune=prune)
    f, *namesakes = (_define_launcher(b, k, kernel) for kernel in _define_kernels(b, k))
    if k.elementwise and not (k.inputs or k.in_place) and b.maybe("launch.autograd-function", 0.15):
        return _differentiate(b, k, f)
    if "wrappers" in b.frame.families and b.maybe("launch.wrapped", 0.25):
        f = wrapped(b, f, 1, in_scope=False)
    t, values = _operand(b, k), k.values + Range(1)
    rest = "".join(f", {value}" for value in k.inputs.values())
    call, like = f"{f}({t}{rest})", replace(k.source, shape=k.shape)
    if not k.in_place and b.maybe("launch.repeated", 0.55 if "amount" in k.inputs else 0.3):
        repeats = {
            "same-input": f"{call} + {call}",
            "in-loop": f"sum({f}({t} * sign{rest}) for sign in (1, -1))",
            "other-size": f"{call} + {f}(torch.cat([{t}, {t}]){rest}).flatten()[:0].sum()",
        }
        if k.any_dtype and t.dtype == "float32":
            repeats["other-dtype"] = f"{call} + {f}({t}.double(){rest}).float()"
        if "amount" in k.inputs and "other" not in k.inputs:
            repeats = {"other-number": f"{call} - {f}({t}, -{k.inputs['amount']})"} | repeats
        call, values = b.variant("repeat", repeats, 0.7), values * Range(2)
        require("other" not in k.inputs or "torch.cat" not in call)
        require(t.shape)
    for namesake in namesakes:
        call, values = f"{call} - {namesake}({t}{rest}) * 2", values * Range(3)
    b.derive(like, call, values)
    return None


def _differentiate(b: Builder, k: Kernel, launcher: Function) -> None:
    require(not b.has("mutates") and k.source.range.bound >= inputs.INPUT.bound)
    weight, name = inputs.new_tensor(b, k.source.dtype, grad=True), b.name("Fused")
    b.emit(Place.MODULE, _FUNCTION.format(name=name, launcher=launcher), name)
    gradients.differentiate(
        b, b.derive(weight, f"{name}.apply({weight})", k.values * Range(1, 1)), weight
    )


@statement("triton", 10)
def launch(b: Builder) -> None:
    """Launch a new kernel, which may be autotuned."""
    _run_kernel(b, prune=False)


@statement("prune", 10, name="launch")
def launch_pruned(b: Builder) -> None:
    """Launch a new autotuned kernel with prune hooks."""
    _run_kernel(b, prune=b.use("autotune.pruned"))
