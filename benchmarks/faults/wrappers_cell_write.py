"""A write to a cell from outside the trace is lost."""

from typing import Any

from torch._dynamo.side_effects import SideEffects
from torch._dynamo.variables.base import AttributeMutationExisting

stock = SideEffects.store_cell


def store_cell(self: Any, cell: Any, value: Any) -> None:
    if not isinstance(cell.mutation_type, AttributeMutationExisting):
        stock(self, cell, value)


SideEffects.store_cell = store_cell
