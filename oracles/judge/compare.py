"""Lists how the facts about two sides differ.

Each `repro.py` carries a copy of this and of what it imports from the project.
"""

from collections.abc import Callable
from typing import Any

import torch

from oracles.difference import MEMORY_FORMAT, ZEROS_FOR_NONE, Difference
from oracles.judge.facts import Facts

_TOLERANCE = {
    torch.bfloat16: 1.6e-2,
    torch.float16: 2e-3,
    torch.float32: 2e-5,
    torch.float64: 1e-12,
}
"""Relative to an element's size plus the typical size in its tensor."""
_TORCH_DEFAULTS = {
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float16: (1e-3, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}
"""The relative and absolute tolerance of `torch.testing.assert_close`."""
_PIECE = 1 << 16


def pieces(values: torch.Tensor) -> list[Any]:
    """Indices that cut a tensor into parts which fit a CPU's cache, or spare a GPU's memory."""
    piece = _PIECE if values.is_cpu else _PIECE << 7
    if values.numel() <= piece:
        return [...]
    rows = max(1, piece * len(values) // values.numel())
    return [slice(start, start + rows) for start in range(0, len(values), rows)]


def piecewise(compute: Callable[[Any], torch.Tensor], values: torch.Tensor) -> torch.Tensor:
    """What `compute` gives for each of the tensor's `pieces`, joined."""
    parts = list(map(compute, pieces(values)))
    return torch.cat(parts) if len(parts) > 1 else parts[0]


def sample(values: torch.Tensor) -> torch.Tensor:
    """All the elements, or evenly spread ones if there are very many."""
    return values.flatten()[:: values.numel() // _PIECE | 1]


def widen(values: torch.Tensor) -> torch.Tensor:
    """As float64, with a complex number's two parts along a last axis."""
    return _as_real(values).double()


def _as_real(values: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(values) if values.is_complex() else values


def mismatches(a: torch.Tensor, b: torch.Tensor, exact: bool, slack: Any) -> torch.Tensor:
    """Which elements differ. `slack` is how far each may move beyond the tolerance."""
    is_whole = not (a.is_floating_point() or a.is_complex())
    typical = 0.0 if is_whole else _typical_size(a)

    def apart(at: Any) -> torch.Tensor:
        x, y, allowed = widen(a[at]), widen(b[at]), slack[at] if torch.is_tensor(slack) else slack
        if is_whole:
            return (a[at] != b[at]) & ((x - y).abs().clamp(min=1) > allowed)
        tolerance = 0.0 if exact else tolerance_of(a)
        gap, size = (x - y).abs(), x.abs().nan_to_num(0.0, 0.0)
        close = (gap <= tolerance * (size + typical) + allowed) & gap.isfinite()
        return ~(close | (x == y) | (x.isnan() & y.isnan()) | (allowed == torch.inf))

    return piecewise(apart, a)


def tolerance_of(values: torch.Tensor) -> float:
    is_whole = not (values.is_floating_point() or values.is_complex())
    return 0.0 if is_whole else _TOLERANCE.get(values.real.dtype, 0.25)


def _typical_size(values: torch.Tensor) -> float:
    """The cap keeps the huge entries of a mask from excusing those beside them."""
    sizes = widen(sample(values)).abs().nan_to_num(0.0, 0.0)
    return min(sizes.median().item(), 1.0) if values.numel() else 0.0


def differences(
    eager: Facts, compiled: Facts, exact: bool, zero_signs: bool, slack: Facts
) -> list[Difference]:
    """The first difference at each path, leaving out the parts of what already differs.

    A lost memory format counts only if nothing else differs, so that it hides no wrong value.
    """
    found: list[Difference] = []
    formats: list[Difference] = []
    for (path, aspect), a in eager.items():
        if found and is_within(path, found[-1].path):
            continue
        b = compiled.get((path, aspect), "missing")
        if aspect == "values" and isinstance(b, torch.Tensor):
            allowed = slack.get((path, aspect), 0.0)
            if not torch.equal(a, b) and (wrong := mismatches(a, b, exact, allowed)).any():
                found.append(_of_elements(path, "values", a, b, wrong))
            elif zero_signs and a.is_floating_point() and (flipped := _flipped_zeros(a, b)).any():
                found.append(_of_elements(path, "zero sign", a, b, flipped))
        elif aspect == "strides":
            if b != "missing" and (lost := [name for name in a[0] if name not in b[0]]):
                formats.append(Difference(path, MEMORY_FORMAT, lost[0], f"strides {b[1]}"))
        elif aspect == "aliasing" and a != b:
            shares = ["its own" if side == path else f"shared with {side}" for side in (a, b)]
            found.append(
                Difference(path, aspect, shares[0], shares[1], shared_with=b if a == path else a)
            )
        elif aspect == "type" and (a, b) == ("NoneType", "Tensor") and _is_zeros(compiled, path):
            found.append(Difference(path, ZEROS_FOR_NONE, a, b))
        elif aspect == "values" or a != b:
            found.append(Difference(path, aspect, str(a)[:200], str(b)[:200]))
    return found or formats


def _is_zeros(facts: Facts, path: str) -> bool:
    return (path, "values") in facts and not facts[path, "values"].any()


def is_within(path: str, outer: str) -> bool:
    """Whether the path leads to the value at `outer`, or to a part of it."""
    return path == outer or path.startswith((outer + "[", outer + "."))


def _flipped_zeros(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    a, b = widen(a), widen(b)
    return (a == 0) & (b == 0) & (a.signbit() != b.signbit())


def _of_elements(
    path: str, kind: str, a: torch.Tensor, b: torch.Tensor, wrong: torch.Tensor
) -> Difference:
    at = tuple(wrong.nonzero()[0].tolist()[: a.ndim])
    expected, actual = (_as_real(t)[wrong].double() for t in (a, b))
    beyond_default = True
    if a.real.dtype in _TORCH_DEFAULTS:
        relative, absolute = _TORCH_DEFAULTS[a.real.dtype]
        beyond_default = not torch.allclose(actual, expected, relative, absolute)
    return Difference(
        *(path, kind, repr(a[at].item()), repr(b[at].item()), at),
        count=len(expected),
        total=wrong.numel(),
        gap=(expected - actual).abs().nan_to_num(0.0, 0.0).max().item(),
        beyond_default=beyond_default,
    )
