"""`early_config_prune` is not given the launch's keyword arguments."""

from typing import Any

from torch._higher_order_ops import triton_kernel_wrap

stock = triton_kernel_wrap.TritonHOPifier.do_prune_configs


def do_prune_configs(
    tuner: Any, hook: Any, model: Any, top_k: Any, configs: Any, named: Any, keywords: Any
) -> Any:
    if hook:
        configs = hook(configs, named)
    return stock(tuner, None, model, top_k, configs, named, keywords)


triton_kernel_wrap.TritonHOPifier.do_prune_configs = staticmethod(do_prune_configs)
