"""`perf_model` estimates are truncated to ints, so close ones tie and the earlier config wins."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.TritonHOPifier.do_prune_configs


def do_prune_configs(tuner: Any, hook: Any, model: Any, *rest: Any) -> Any:
    def estimate(**kwargs: Any) -> int:
        return int(model(**kwargs))

    return stock(tuner, hook, estimate if model else None, *rest)


triton_kernel_wrap.TritonHOPifier.do_prune_configs = staticmethod(do_prune_configs)
