"""Switches off work in torch and Triton that takes time and decides no result.

Uses the configs of Dynamo and Inductor and their cache pickler (torch 2.9 to 2.16), and Triton's
`FileCacheManager` (3.5 to 3.9) and launcher builds (3.5 and 3.6).
"""

import functools
import threading
from pathlib import Path
from typing import Any

import sympy
import torch
from sympy.core import relational

from oracles.target import Device
from oracles.worker.settings import set_default

_LARGE = 1 << 30  # multiplications, as in a product of two matrices of 1024 by 1024


def apply_to_torch(device: Device) -> None:
    dynamo, inductor = torch._dynamo, torch._inductor
    set_default(dynamo.config, "enable_cpp_symbolic_shape_guards", False)  # a C++ build a graph
    dynamo.guards.profile_guard_manager = lambda *args: 0.0  # times the guards for a log line
    for name in ("_scrubbed_inductor_config_for_logging", "_get_dynamo_config_for_logging"):
        setattr(dynamo.utils, name, lambda: None)
    inductor.codecache.FxGraphCachePickler.debug_lines = lambda *args: []  # a key's parts, to log
    # Torch times a matrix product with and without padding. Here it wins for just the large ones.
    inductor.fx_passes.pad_mm.is_mm_compute_bound = lambda m, k, n, *_, **__: m * k * n >= _LARGE
    inductor.fx_passes.pad_mm._skip_do_bench_times = True
    inductor.fx_passes.pad_mm.get_do_bench = lambda *device: lambda work: 1.0
    if device is not Device.CPU:  # C++ is for scalars at most
        set_default(inductor.config, "cpp.vec_isa_ok", False)  # skips the builds that probe the CPU
        set_default(inductor.config, "cpp_cache_precompile_headers", False)
    if device is not Device.CUDA:  # every compilation asks, and each time NVML is looked for
        torch.cuda._device_count_nvml = functools.cache(torch.cuda._device_count_nvml)
    for name in ("is_ge", "is_eq"):  # sympy remembers its other answers, but not these
        setattr(relational, name, sympy.cacheit(getattr(relational, name)))
    inductor.codecache.torch_key()  # hashes the installed files, once a process


def apply_to_triton() -> None:
    from torch._inductor.runtime.triton_compat import triton_key
    from triton.backends.nvidia import driver
    from triton.runtime.cache import FileCacheManager

    # A C launcher is built for each signature, and optimizing it takes two thirds of the time.
    if build := getattr(driver, "compile_module_from_src", None):
        driver.compile_module_from_src = functools.partial(build, ccflags=["-O0"])
    FileCacheManager.put = _put
    triton_key()  # likewise


def _put(cache: Any, data: object, filename: str, binary: bool = True) -> str:
    """Store a file atomically, without making and removing a folder for it as Triton does."""
    thread = threading.get_native_id()  # unique among processes too
    path, partial = Path(cache.cache_dir, filename), Path(cache.cache_dir, f".{thread}")
    partial.write_bytes(data if isinstance(data, bytes) else str(data).encode())
    partial.replace(path)
    return str(path)
