"""Sets torch's settings for every thread. From torch 2.12 on, an assignment holds for one only.

Uses `ConfigModule`, and the getters and setters behind `torch.backends` (torch 2.9 to 2.16).
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.utils._config_module import ConfigModule

_FLAGS = """
    cublas_allow_bf16_reduced_precision_reduction cublas_allow_fp16_reduced_precision_reduction
    cublas_allow_fp16_accumulation cpu_allow_fp16_reduced_precision_reduction cudnn_allow_tf32
    cudnn_benchmark cudnn_deterministic cudnn_enabled mkldnn_deterministic mkldnn_enabled
    nnpack_enabled math_sdp_allow_fp16_bf16_reduction sdp_priority_order float32_matmul_precision
""".split()
ATTENTION_KERNELS = "cudnn", "flash", "math", "mem_efficient"
_PRECISIONS = [("generic", "all")] + [
    (library, op) for library in ("cuda", "mkldnn") for op in ("all", "matmul", "conv", "rnn")
]


def set_default(config: ConfigModule, name: str, value: object) -> None:
    """Give a setting a value, which a case may change."""
    config._config[name].default = value
    setattr(config, name, value)


@contextlib.contextmanager
def held(config: Any, **values: object) -> Iterator[None]:
    """Give settings values that a case cannot change. One that this torch lacks is ignored."""
    read = ConfigModule.__getattr__

    def holding(module: ConfigModule, name: str) -> Any:
        is_held = module is config and name in values and name in module._config
        return values[name] if is_held else read(module, name)

    torch._dynamo.eval_frame.skip_code(holding.__code__)
    with mock.patch.object(ConfigModule, "__getattr__", holding):
        yield


def backend_flags() -> Callable[[], None]:
    """A function that puts the flags of `torch.backends` back as they are now.

    The precisions come last, since the older flags set them too, and would outrank a script's.
    """
    names = [(f"_get_{name}", f"_set_{name}") for name in _FLAGS]
    names += [(f"_get_{name}_sdp_enabled", f"_set_sdp_use_{name}") for name in ATTENTION_KERNELS]
    steps = []
    for getter, setter in names:
        value = getattr(torch._C, getter)()
        arguments = value if isinstance(value, tuple) else (value,)
        steps.append(functools.partial(getattr(torch._C, setter), *arguments))
    for place in _PRECISIONS:
        precision = torch._C._get_fp32_precision_getter(*place)
        steps.append(functools.partial(torch._C._set_fp32_precision_setter, *place, precision))

    def restore() -> None:
        for step in steps:
            step()
        torch.set_flush_denormal(False)

    return restore
