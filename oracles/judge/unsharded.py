"""Notices that eager mode's DTensors are wrong themselves, by a third run on plain tensors."""

from typing import Any
from unittest import mock

from oracles.judge import soundness
from oracles.judge.baseline import Baseline


def eager_error(baseline: Baseline) -> str:
    """How eager's result differs from that of whole tensors, in words. Empty if it does not.

    A subject that needs its DTensors, as for `to_local`, cannot run so, and gives no error.
    """

    def whole(tensor_or_module: Any, *args: Any, **kwargs: Any) -> Any:
        return tensor_or_module

    names = "distribute_tensor", "distribute_module"
    plain = baseline.run(*(mock.patch(f"torch.distributed.tensor.{n}", whole) for n in names))
    differing = (d for d in baseline.between(baseline.eager, plain) if d.kind == "values")
    gross = next((d for d in differing if not soundness.is_slight(baseline, d)), None)
    return f"eager's DTensors are wrong themselves: {gross.sentence('whole')}" if gross else ""
