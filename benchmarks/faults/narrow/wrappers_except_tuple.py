"""`except (A, B)` tries only its first class."""

from typing import Any

from torch._dynamo.symbolic_convert import InstructionTranslatorBase
from torch._dynamo.variables.lists import TupleVariable

stock = InstructionTranslatorBase.check_if_exc_matches


def check_if_exc_matches(self: Any) -> Any:
    if isinstance(self.stack[-1], TupleVariable):
        self.stack[-1] = TupleVariable(self.stack[-1].items[:1])
    return stock(self)


InstructionTranslatorBase.check_if_exc_matches = check_if_exc_matches
