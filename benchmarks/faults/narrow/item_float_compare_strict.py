"""`tensor >= f` becomes `>` when a dynamic Python float is turned into a tensor."""

import torch
from torch.fx.passes._tensorify_python_scalars import SUPPORTED_OPS

SUPPORTED_OPS[torch.ops.aten.ge.Scalar] = torch.ops.aten.gt.Tensor
