"""The guard on global state overlooks the default dtype."""

from typing import Any

import torch
from torch._dynamo.guards import GuardBuilder


def global_state(self: Any, guard: Any) -> None:
    state = self.check_fn_manager.global_state = (
        self.check_fn_manager.output_graph.global_state_guard
    )
    traced = torch.get_default_dtype()

    def check(_: Any) -> Any:
        current = torch.get_default_dtype()
        torch.set_default_dtype(traced)
        try:
            return state.check()
        finally:
            torch.set_default_dtype(current)

    self.guard_manager.root.add_lambda_guard(check, ["___check_global_state()"], guard.user_stack)


GuardBuilder.GLOBAL_STATE = global_state
