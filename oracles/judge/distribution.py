"""Tells whether a random result could have come from eager mode, by a few measures of it.

A `repro.py` may carry a copy, so this imports nothing from the project.
"""

import statistics

import torch

MODEL_DRAWS = 8
"""So many eager results say what each element is like. The others calibrate the measures."""
_DEVIATIONS = 4
_LEAST_SHARE = 0.02
"""Shares may differ by this much in any case: half precision draws from few values."""


class Distribution:
    """Eager's results at one path, each from other random numbers, as flat float64 tensors."""

    def __init__(self, draws: list[torch.Tensor], tolerance: float, slack: float) -> None:
        """Rounding may move an element by `tolerance` times its size, and by `slack` beside."""
        self._model = torch.stack(draws[:MODEL_DRAWS]).nan_to_num(0.0, 0.0, 0.0)
        self._mean, self._tolerance, self._slack = self._model.mean(0), 4 * tolerance, slack
        self._typical = float(self._model.abs().mean(1).median())
        width = float((self._model.amax(1) - self._model.amin(1)).median())
        self._resolution = self._tolerance * (self._typical + width) + slack + width / 200
        self._seen = [self._measures(draw) for draw in draws[MODEL_DRAWS:]]

    def outliers(self, values: torch.Tensor) -> dict[tuple[str, bool], tuple[str, str]]:
        """By each measure that is far from eager's, and whether it is above: both, in words."""
        found = {}
        for name, measured in self._measures(values).items():
            seen = [measures[name] for measures in self._seen]
            least = _LEAST_SHARE + 0.5 / len(values) if "share" in name else self._resolution
            margin = max(_DEVIATIONS * statistics.pstdev(seen), least)
            above = measured > max(max(seen) + least, statistics.fmean(seen) + margin)
            if above or measured < min(min(seen) - least, statistics.fmean(seen) - margin):
                expected = f"{name} from {min(seen):.4g} to {max(seen):.4g}"
                found[name, above] = expected, f"{measured:.4g}"
        return found

    def _measures(self, values: torch.Tensor) -> dict[str, float]:
        finite = values.isfinite()
        values = values.where(finite, 0.0).clamp(-1e100, 1e100)
        near = self._tolerance * (values.abs() + self._typical) + self._slack
        moved = values - self._mean
        measures = {
            "mean": values.mean(),
            "mean size": values.abs().mean(),
            "share of zeros": (values.abs() <= near).double().mean(),
            "share of NaN and infinities": 1 - finite.double().mean(),
            "share of values that other runs lack": (
                ((values - self._model).abs() > near).all(0).double().mean()
            ),
            "minimum": values.min(),
            "maximum": values.max(),
            "deviation": moved.square().mean().sqrt(),
            "step between neighbours": (moved - moved.roll(1)).abs().mean(),
        }
        return {name: float(value) for name, value in measures.items()}
