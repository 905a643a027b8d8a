"""`perf_model` ranks the configs before `early_config_prune` has removed any."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.TritonHOPifier.do_prune_configs


def do_prune_configs(
    tuner: Any, hook: Any, model: Any, top_k: Any, configs: Any, *rest: Any
) -> Any:
    if not (hook and model):
        return stock(tuner, hook, model, top_k, configs, *rest)
    best = stock(tuner, None, model, top_k, configs, *rest)
    return stock(tuner, hook, None, top_k, best, *rest) or best


triton_kernel_wrap.TritonHOPifier.do_prune_configs = staticmethod(do_prune_configs)
