"""How a launcher gets at its kernel, and how it spells the grid."""

from generators.builder import Builder
from generators.families.kernels.draft import Kernel
from generators.model import Place
from generators.render import indent

_BLOCKS = "triton.cdiv(n, BLOCK)"
_COUNTS = {
    "cdiv": _BLOCKS,
    "floor-division": "(n + BLOCK - 1) // BLOCK",
    "negated": "-(-n // BLOCK)",
    "ceiling": "math.ceil(n / BLOCK)",
    "spare-program": "n // BLOCK + 1",
    "at-least-one": f"max({_BLOCKS}, 1)",
}


def hold(b: Builder, name: str, source: str) -> str:
    """Define a kernel. Gives an expression for it."""
    holder, inner = b.name("Kernels"), indent(source)
    ways = {
        "global": (source, name),
        "factory": (
            f"def {holder}():\n{inner}\n\n    return {name}\n\n\n{name} = {holder}()",
            name,
        ),
        "class": (f"class {holder}:\n{inner}", f"{holder}.{name}"),
        "dict": (f'{source}\n\n\n{holder} = {{"main": {name}}}', f'{holder}["main"]'),
        "attribute": (
            f"{source}\n\n\n{holder} = types.SimpleNamespace(main={name})",
            f"{holder}.main",
        ),
        "getter": (f"{source}\n\n\ndef {holder}():\n    return {name}", f"{holder}()"),
    }
    code, expression = b.variant("kernel-in", ways, 0.15)
    b.emit(Place.MODULE, code, name, *[holder] * (code != source))
    return expression


def vary_grid(b: Builder, k: Kernel) -> None:
    """Other grids of one dimension that cover the input. The mask idles any spare program."""
    if k.grid != f"({_BLOCKS},)":
        return
    axes = {
        "first": ("({},)", 0),
        "padded": ("({}, 1, 1)", 0),
        "second": ("(1, {})", 1),
        "third": ("(1, 1, {})", 2),
    }
    form, axis = b.variant("grid-axis", axes, 0.15)
    k.grid = form.format(b.variant("grid-count", _COUNTS, 0.2))
    k.preamble = [line.replace("program_id(0)", f"program_id({axis})") for line in k.preamble]


def grid_function(b: Builder, k: Kernel) -> str:
    """The grid as a callable."""
    grid = k.grid.replace("BLOCK", 'meta["BLOCK"]')
    forms = {
        "closure": f"lambda meta: {grid}",
        "reads-argument": f'lambda meta: (lambda n: {grid})(meta["n"])',
        "default": f"lambda meta, n=n: {grid}",
    }
    return b.variant("grid-function", forms, 0.2)
