"""Sets a worker up for its device.

Uses Inductor's config and module layout (torch 2.9 to 2.16).
"""

import contextlib
import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

import torch

from oracles.target import Device, SetupError
from oracles.worker import gpus, settings, speedups

if TYPE_CHECKING:
    from oracles.sides.tuning import Tuning

HAS_TRITON = importlib.util.find_spec("triton") is not None
_MOST_THREADS = 150
"""Torch keeps many a process group alive, and with it three threads."""

# What the first compilation would otherwise import in every worker. Not every torch has each.
_LAZY_MODULES = (
    *("torch._dynamo.backends.debugging", "torch._dynamo.backends.inductor", "torch._export"),
    *("torch._inductor.compile_fx", "torch._inductor.scheduler", "torch._inductor.bounds"),
    *("torch._inductor.codegen.triton", "torch._inductor.codegen.cuda_combined_scheduling"),
    *("torch._inductor.codegen.cpp", "torch._inductor.codegen.cpp_wrapper_gpu"),
    *("torch._inductor.codegen.cpp_wrapper_cpu_array_ref", "torch._inductor.codegen.halide"),
    *("torch._inductor.codegen.wrapper_fxir", "torch._inductor.cudagraph_trees"),
    *("torch._inductor.fx_passes.fuse_attention", "torch._inductor.fx_passes.pad_mm"),
    *("torch._inductor.fx_passes.mkldnn_fusion", "torch.distributed.tensor"),
    *("torch.distributed.fsdp", "torch.nested._internal.nested_tensor", "sympy.tensor.tensor"),
    *("triton.tools.tensor_descriptor", "triton.language.extra.cuda"),
    *("torch.distributed.tensor.experimental", "torch.testing", "sympy.physics.units"),
)


def set_up(asked: Device) -> Device:
    """Choose and prepare the device, without opening the GPU: workers are forked from here."""
    has_gpu = torch.cuda.is_available()
    device = asked
    if asked is Device.AUTO:
        device = Device.CUDA if has_gpu else Device.EMULATED
    if device is Device.CUDA and not has_gpu:
        raise SetupError(f"torch {torch.__version__} sees no CUDA GPU; try --device emulated")
    if device is not Device.CPU and not HAS_TRITON:
        raise SetupError(f"the {device.value} device needs Triton; install it, or try --device cpu")
    if device is Device.EMULATED:
        from oracles.emulator import backend

        backend.install()
    if device is not Device.CUDA:
        # Later, fake tensors feign a GPU. Autograd would start a thread for it, and ranks fork.
        torch.ones((), requires_grad=True).backward()
    for name in _LAZY_MODULES:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    torch._dynamo.list_backends()

    # This cache would carry a winner from one run to the next.
    settings.set_default(torch._inductor.config, "autotune_local_cache", False)
    speedups.apply_to_torch(device)
    if HAS_TRITON:
        speedups.apply_to_triton()
    return device


def free_gpu_memory() -> int | None:
    return gpus.free_memory(torch.cuda.device_count(), bool(torch.version.hip))


def one_gpu(number: int) -> dict[str, str]:
    """The environment that gives a worker one of the visible GPUs, as its only one."""
    return gpus.only(number, torch.cuda.device_count(), bool(torch.version.hip), os.environ)


def open_gpu(number: int) -> None:
    os.environ.update(one_gpu(number))
    torch.zeros(1, device="cuda")


def is_healthy(device: Device) -> bool:
    """False after a CUDA error, or under a mode that cannot be left: both stay with a process."""
    try:
        if device is Device.CUDA and torch.cuda.is_initialized():
            torch.zeros(1, device="cuda").item()
    except RuntimeError:
        return False
    if len(os.listdir("/proc/self/task")) > _MOST_THREADS:
        return False
    transforms = torch._C._functorch.peek_interpreter_stack() is not None
    overridable = torch._C._is_torch_function_enabled()
    return bool(overridable and not transforms and not torch.is_inference_mode_enabled())


def tuning(winner: int) -> "Tuning | None":
    """Control over the autotuners, if there are any."""
    if not HAS_TRITON:
        return None
    from oracles.sides.tuning import Tuning

    return Tuning(winner)


def prepare_worker(device: Device, timeout: float) -> None:
    """Finish the emulator's set-up, after patches or fixes that have changed functions of torch."""
    if device is Device.EMULATED:
        from oracles.emulator import gpu_paths
        from oracles.emulator.limits import limits

        gpu_paths.redirect()
        limits.timeout = timeout


def limit_met(device: Device) -> str | None:
    """The first thing that the emulator could not do since the last time this was asked."""
    if device is not Device.EMULATED:
        return None
    from oracles.emulator.limits import limits

    return limits.take()
