"""`early_config_prune` is not called."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.TritonHOPifier.do_prune_configs


def do_prune_configs(tuner: Any, hook: Any, *rest: Any) -> Any:
    return stock(tuner, None, *rest)


triton_kernel_wrap.TritonHOPifier.do_prune_configs = staticmethod(do_prune_configs)
