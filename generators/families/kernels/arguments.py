"""Kernel arguments that are computed in the launcher: sizes in arithmetic, and more tensors."""

from generators.builder import Builder, require
from generators.families.kernels.draft import Kernel, Parameter, constexpr
from generators.families.kernels.terms import TERMS
from generators.values import Range

_ADD = "v = v + derived"
_IF = "if derived:\n    v = v + 1"
_OF_SIZE = {
    "remainder": ("n % 5", _ADD),
    "negative": ("(3 - n) // 4 % -7", _ADD),
    "clamped": ("max(min(n - 9, 6), -2)", _ADD),
    "float": ("n % 8 / 4", _ADD),
    "rounded": ("math.ceil(n / 4) % 8", _ADD),
    "comparison": ("n > 16", _IF),
    "parity": ("n % 2 == 0", _IF),
    "beyond-int32": ("n * 2**27", "v = v + (derived >> 27) % 8"),
    "power-of-two": ("triton.next_power_of_2(n) % 7", _ADD),
}


@TERMS.add(4)
def size_arithmetic(b: Builder, k: Kernel) -> None:
    """A number that is symbolic whenever the size is."""
    require(not k.has("derived"))
    argument, code = b.variant("of-size", _OF_SIZE, 0.85)
    make = constexpr if b.maybe("kernel.number-as-constexpr", 0.2) else Parameter
    k.parameters.append(make("derived", argument))
    k.terms += code.splitlines()
    k.values += Range(8, 2)


@TERMS.add(3)
def side_tensor(b: Builder, k: Kernel) -> None:
    """A tensor of another type or rank, which the compiler is free to fuse, fold or move."""
    require(k.elementwise and not k.has("side") and k.source.range.exact)
    order, lanes = "torch.arange(n, device=src.device)", "tl.load(side + offs, mask=mask, other=0)"
    sides = {
        "integers": (f"{order} % 5", f"v + {lanes}.to(tl.float32)"),
        "bytes": (f"({order} % 5).to(torch.uint8)", f"v + {lanes}.to(tl.float32)"),
        "booleans": ("src > 0", f"tl.where({lanes} != 0, v, 2.0)"),
        "no-dimensions": ("src.new_full((), 3)", "v + tl.load(side)"),
        "reduced": ("(src > 0).sum() % 5", "v + tl.load(side).to(tl.float32)"),
        "literal": ("torch.tensor([1.0, 4.0], device=src.device)", "v + tl.load(side + offs % 2)"),
        "constant": ("torch.full_like(src, 2)", f"v + {lanes}"),
        "unaligned": ("torch.arange(n + 1, device=src.device).remainder(5)[1:]", f"v + {lanes}"),
        "unused": ("src * 2", "v + 1"),
        "empty": ("src.new_empty(0)", "v + 1"),
    }
    argument, value = b.variant("side", sides, 0.9)
    k.parameters.append(Parameter("side", argument))
    k.terms.append(f"v = {value}")
    k.values += Range(4)


@TERMS.add(0.7)
def taken_name(b: Builder, k: Kernel) -> None:
    """A parameter with a name that the compiler's own code uses too."""
    names = ("xnumel", "XBLOCK", "kernel_idx", "launcher", "runner", "config", "grid_x")
    name = b.variant("parameter-name", {name: name for name in names}, 0.85)
    require(not k.has(name))
    k.positional |= name == "config"  # Triton's autotuner has a keyword of that name itself
    k.parameters.append(constexpr(name, "2") if name.isupper() else Parameter(name, "2"))
    k.terms.append(f"v = v + {name}")
    k.values += Range(2)
