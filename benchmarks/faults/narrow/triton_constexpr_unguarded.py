"""A symbolic int passed as a constexpr is fixed at its current value without a guard."""

from typing import Any

import torch
from torch._dynamo.variables.constant import ConstantVariable
from torch._dynamo.variables.functions import TritonKernelVariable
from torch._dynamo.variables.tensor import SymNodeVariable

stock = TritonKernelVariable.specialize_symbolic


def specialize_symbolic(self: Any, arg: Any) -> Any:
    symbolic = isinstance(arg, SymNodeVariable) and isinstance(arg.sym_num, torch.SymInt)
    if symbolic and (hint := arg.sym_num.node.hint) is not None:
        return ConstantVariable.create(int(hint))
    return stock(self, arg)


TritonKernelVariable.specialize_symbolic = specialize_symbolic
