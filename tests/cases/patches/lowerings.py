"""Makes Inductor lower `sin` as `cos` and `erf` as `tanh`, and fail with no message on two more."""
import torch
from torch._inductor.lowering import lowerings

aten = torch.ops.aten


def refuse(x):
    raise AssertionError


lowerings[aten.sin.default] = lowerings[aten.cos.default]
lowerings[aten.erf.default] = lowerings[aten.tanh.default]
lowerings[aten.atan.default] = lowerings[aten.asinh.default] = refuse
