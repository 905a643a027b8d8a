"""An inherited classmethod gets the class that defines it as `cls`."""

from typing import Any

from torch._dynamo.source import AttrSource, GetItemSource
from torch._dynamo.variables.functions import UserMethodVariable
from torch._dynamo.variables.user_defined import UserDefinedClassVariable

stock = UserMethodVariable.self_args


def self_args(self: Any) -> Any:
    if isinstance(self.obj, UserDefinedClassVariable) and self.obj.source:
        for depth, base in enumerate(self.obj.value.__mro__):
            member = vars(base).get(self.fn.__name__)
            if depth and isinstance(member, classmethod) and member.__func__ is self.fn:
                source = GetItemSource(AttrSource(self.obj.source, "__mro__"), depth)
                return [UserDefinedClassVariable(base, source=source)]
    return stock(self)


UserMethodVariable.self_args = self_args
