"""`super()` follows the defining class's bases, skipping a sibling in the instance's MRO."""

from types import FunctionType
from typing import Any

from torch._dynamo.variables import UserDefinedObjectVariable
from torch._dynamo.variables.misc import SuperVariable

stock = SuperVariable._resolved_getattr_and_source


def resolve(self: Any, tx: Any, name: str) -> Any:
    found, source = stock(self, tx, name)
    if isinstance(self.objvar, UserDefinedObjectVariable) and isinstance(found, FunctionType):
        for base in self.typevar.as_python_constant().__mro__[1:]:
            other = vars(base).get(name)
            if isinstance(other, FunctionType):
                return other, source if other is found else None
    return found, source


SuperVariable._resolved_getattr_and_source = resolve
