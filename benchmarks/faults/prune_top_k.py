"""`top_k` keeps one config too many."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.TritonHOPifier.do_prune_configs


def do_prune_configs(tuner: Any, hook: Any, model: Any, top_k: Any, *rest: Any) -> Any:
    return stock(tuner, hook, model, top_k + 1 if isinstance(top_k, int) else top_k, *rest)


triton_kernel_wrap.TritonHOPifier.do_prune_configs = staticmethod(do_prune_configs)
