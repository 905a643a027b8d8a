"""Complex numbers, as rotary embeddings and spectral layers use them. Each line ends in floats."""

from generators.builder import require
from generators.tensors.model import fixed
from generators.tensors.proposal import Proposal
from generators.tensors.rules import Rules

through_complex = Rules("complex", portable=False, ranks=(1, 4), most=16)


def _complex(p: Proposal) -> str:
    require(p.t.dtype in ("float32", "float64"))
    made = p.pick(
        "torch.complex({t}, {same})",
        "torch.view_as_complex(torch.stack([{t}, {same}], -1))",
        "torch.polar({positive}, {same})",
        "({t} * {1j|(2 - 1j)})",
    )
    return made + p.pick(
        "", "", ".conj()", ".flip({dim})", *[".mT.contiguous().mT"] * (p.t.rank > 1)
    )


@through_complex.rule(3)
def complex_arithmetic(p: Proposal) -> str:
    z, other = _complex(p), "{torch.complex({u}, {u} + 1)|torch.complex({u}, {v}).conj()|{u}|2j}"
    result = p.pick(
        *[f"{z} {{+|-|*}} {other}"] * 3,
        f"torch.{{add|sub}}({z}, {other}, alpha={{2|-1}})",
        f"{z}.{{sum({{dim}})|mean({{dim}})|cumsum({{dim}})|neg()|square()}}",
        z,
    )
    return p.pick(
        *[f"torch.view_as_real(({result}).resolve_conj())"] * 2, f"({result}).{{real|imag}} * 2"
    )


@through_complex.rule(1)
def spectrum(p: Proposal) -> str:
    require(p.t.dtype in ("float32", "float64") and 1 < fixed(p.size) <= 64)
    forward = 'torch.fft.rfft({t}, dim={dim}{|, norm="ortho"|, n={count} + 1})'
    return p.pick(
        f"torch.view_as_real({forward})",
        f"torch.fft.irfft({forward} * {{number}}, {{size}}, {{dim}})",
        "torch.fft.{fft|ifft}({t}, dim={dim}).{real|imag} + {t}",
    )
