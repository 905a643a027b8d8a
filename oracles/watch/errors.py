"""Measures how far a result lies from the truth, beside how far correct runs do. On its device."""

import math
from dataclasses import dataclass

import torch

from oracles.difference import Difference
from oracles.judge.compare import sample, tolerance_of

_PIECE, _MANY = 1 << 24, 1 << 12
_FLOOR = tolerance_of(torch.zeros(0, dtype=torch.float32, device="cpu"))
_MASKED = 1e4
"""The entries of a mask are as large as this, and must not excuse those beside them."""
_WORST_FACTOR = 4
"""How many times the worst error of correct runs one element may have."""


@dataclass(frozen=True)
class Error:
    """The distances of a tensor's elements from the truth, each relative to the element's scale."""

    norm: float = 0.0
    worst: float = 0.0
    at: int = 0
    """The flat index of the worst element."""
    broken: int = 0
    """How many are finite on one side alone."""
    count: int = 0
    """How many are off by more than the tolerance."""

    def __or__(self, other: "Error") -> "Error":
        worst = max(self.worst, other.worst)
        return Error(max(self.norm, other.norm), worst, 0, max(self.broken, other.broken))


class Yardstick:
    """One result of a graph: its true value, and the errors that correct runs have had in it.

    An element's scale is its size, or for a written input the size of its update. An integer is
    either right or off by 1.
    """

    def __init__(
        self,
        eager: torch.Tensor,
        truth: torch.Tensor | None,
        before: torch.Tensor | None,
        coarsest: torch.dtype,
    ) -> None:
        """`truth` is from a run of higher precision. `coarsest` is as in a `Reference`."""
        self._shape, self._is_whole = eager.shape, not tolerance_of(eager)
        self._eager, self._before = _flat(eager), None if before is None else _flat(before)
        self._truth = self._eager if truth is None else _flat(truth)
        self._floor = min(_FLOOR, tolerance_of(eager))
        is_half = coarsest.itemsize == 2 and not self._is_whole and before is None
        self._unit = torch.finfo(coarsest).eps / 4 if is_half else 0.0
        self._open: torch.Tensor | None = None
        """The elements that torch leaves open."""
        # In half precision a small element has the error of the large ones that it was summed from.
        share = 0.9 if coarsest.itemsize == 2 else 0.5
        sizes = [self._typical_size(values, share) for values in (self._truth, self._eager)]
        self._typical = max(*sizes, 1e-20)
        self.is_noise = sizes[0] < sizes[1] / 4
        """Whether eager's result is all rounding, as the gradient of a bias before a norm is."""
        self.correct = Error() if truth is None else self.error_of(eager)
        """The largest errors of the correct runs so far."""

    @property
    def mean_error(self) -> float:
        return self.correct.norm / math.sqrt(len(self._eager))

    @property
    def is_telling(self) -> bool:
        """Whether it has so many elements that eager's error in it was no matter of luck."""
        return len(self._eager) >= _MANY and self.correct.norm > 0 and not self.is_noise

    @property
    def has_open_elements(self) -> bool:
        return self._open is not None

    def leave_open(self, other: torch.Tensor) -> None:
        """Compare no element that another choice of torch's has changed."""
        changed = (_flat(other) != self._eager) & ~self._eager.isnan()
        if changed.any():
            self._open = changed if self._open is None else self._open | changed

    def excess(self, error: Error, norms: float, worsts: float) -> float:
        """How many times its limit an error is.

        Its norm may be so many `norms` of correct runs, plus so many of their `worsts`. The second
        term is for results with few elements, in which a correct run may have been lucky.
        """
        if error.broken > self.correct.broken:
            return math.inf
        worst = max(self.correct.worst, self._unit)
        floor = self._floor * math.sqrt(len(self._eager))
        norm_limit = norms * self.correct.norm + worsts * worst + floor
        worst_limit = _WORST_FACTOR * worst + self._floor
        return max(error.norm / max(norm_limit, 1e-300), error.worst / max(worst_limit, 1e-300))

    def error_of(self, values: torch.Tensor) -> Error:
        flat, squares, worst, at, broken, count = _flat(values), 0.0, 0.0, 0, 0, 0
        for start in range(0, len(flat), _PIECE):
            distances = self._distances(flat, slice(start, start + _PIECE))
            infinite = distances.isinf()
            place = distances.argmax()
            distances = distances.masked_fill_(infinite, 0)
            norm = torch.linalg.vector_norm(distances, dtype=torch.float64)
            figures = norm, distances.max(), place, infinite.sum(), (distances > self._floor).sum()
            norm, largest, index, lost, off = torch.stack([f.double() for f in figures]).tolist()
            if not broken and (lost or largest > worst):
                at = start + int(index)
            squares, worst = squares + norm**2, max(worst, largest)
            broken, count = broken + int(lost), count + int(off + lost)
        return Error(math.sqrt(squares), worst, at, broken, count)

    def difference(self, path: str, values: torch.Tensor) -> Difference:
        error = self.error_of(values)
        eager, compiled = (t[error.at].item() for t in (self._eager, _flat(values)))
        position = error.at // (1 + values.is_complex())
        at = torch.unravel_index(torch.tensor(position, device="cpu"), self._shape)
        gap = abs(eager - compiled)
        return Difference(
            *(path, "values", repr(eager), repr(compiled), tuple(map(int, at))),
            count=error.count,
            total=len(self._eager),
            gap=gap if math.isfinite(gap) else 0.0,
        )

    def _distances(self, flat: torch.Tensor, part: slice) -> torch.Tensor:
        if self._is_whole:
            distances = (flat[part] != self._truth[part]).float()
        else:
            dtype = torch.float64 if self._truth.itemsize == 8 else torch.float32
            values, eager, truth = (t[part].to(dtype) for t in (flat, self._eager, self._truth))
            change = truth if self._before is None else truth - self._before[part].to(dtype)
            scale = change.abs().nan_to_num_(0.0, 0.0).clamp_(min=self._typical)
            distances = ((values - truth).abs_() / scale).nan_to_num_(math.inf, math.inf)
            equal = (values == truth) | (values.isnan() & truth.isnan())
            overflows = eager.isfinite() != truth.isfinite()  # a compiled half type may, or not
            distances.masked_fill_(equal | overflows, 0)
        return distances if self._open is None else distances.masked_fill_(self._open[part], 0)

    def _typical_size(self, values: torch.Tensor, share: float) -> float:
        """The size, or that of the update, below which this share of the nonzero ones lie."""
        sizes = sample(values).double()
        sizes = (sizes if self._before is None else sizes - sample(self._before).double()).abs()
        sizes = sizes.where((sizes > 0) & (sizes < _MASKED), math.inf).sort().values
        size = float(sizes[(sizes.isfinite().sum() * share).long().clamp(max=len(sizes) - 1)])
        return size if math.isfinite(size) else 0.0


def _flat(values: torch.Tensor) -> torch.Tensor:
    flat = (torch.view_as_real(values) if values.is_complex() else values).reshape(-1)
    return flat.float() if flat.is_floating_point() and flat.itemsize == 1 else flat
