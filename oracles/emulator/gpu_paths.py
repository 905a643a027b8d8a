"""Makes Inductor decide for the emulator's CPU tensors as it decides for CUDA tensors.

Inductor asks for a tensor's device type in two kinds of places. Some choose among correct ways to
compile (pad strides, reorder loops, fuse, decompose); they are listed here. The others call the
CUDA runtime, or imitate how an eager CUDA kernel rounds or lays out its result. Those stay as they
are, since the eager side runs on the CPU.

Each listed function keeps its source and its line numbers, so coverage and tracebacks still fit.
Only its code object changes: "cpu" and "cuda" trade places. The list covers torch 2.9 to 2.16, and
no one version has all of it.
"""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

import torch

from oracles.worker.settings import set_default

DECISIONS = {
    "choices": """
        InductorChoices.get_config_heuristics InductorChoices.should_use_cooperative_reduction
        InductorChoices.use_native_matmul""",
    "codegen.common": "_is_runtime_triton_assert_target",
    "codegen.triton": """
        TritonOverrides._can_use_4x_random TritonKernel._check_buffer_alignment
        TritonKernel._reduction_invariant_indexing_shape TritonKernel.use_scalar_accumulators
        TritonKernel.reduction TMACompatibilityChecker.can_use_tma
        TMACompatibilityChecker.can_use_32bit_indexing
        TMACompatibilityChecker._guard_forced_alignment
        TMACompatibilityChecker.are_block_parameters_compatible
        TMACompatibilityChecker._are_block_parameters_compatible""",
    "compile_fx": "maybe_disable_comprehensive_padding get_input_idxs_to_check",
    "decomposition": "addmm bmm convolution_backward grid_sampler_2d index_add mm topk_small_k",
    "fx_passes.decompose_mem_bound_mm": "should_decompose_bmm should_decompose_mm",
    "fx_passes.fuse_attention": "_sfdp_extra_check _sfdp_params_check _sfdp_replacement_16",
    "fx_passes.pad_mm": "check_device should_pad_mm_bf16",
    "fx_passes.post_grad": """
        _can_decompose_cpu_flash_attention _is_addcdiv_fma_eligible prepare_softmax_extra_check
        reuse_dtype_conversions should_prefer_unfused_addmm should_prefer_unfused_baddbmm
        unfuse_bias_add_to_pointwise""",
    "fx_passes.slice_scatter_chunking": "_is_nested_compile_region_output",
    "ir": """
        is_cpu ArgReduction.create ComputedBuffer.simplify_and_reorder ConcatKernel.create
        MultiOutput.get_read_writes Reduction.create""",
    "kernel.bmm": "tuned_bmm",
    "kernel.conv": "convolution convolution_backward_lowering",
    "kernel.flex.flex_attention": "flex_attention",
    "kernel.mm_common": "_use_small_mm_pointwise use_native_matmul",
    "lowering": """
        _pad_as_cat addcdiv addcmul cat index_put_impl_ unsupported_output_tensor
        use_two_step_variance""",
    "scheduler": """
        _is_gpu_triton_backend BaseSchedulerNode.is_cpu BaseSchedulerNode.is_gpu
        ForeachKernelSchedulerNode._default_group_nodes_for_combo_kernels
        ForeachKernelSchedulerNode._filter_nodes_for_combo_kernel_grouping
        MixOrderReduction.can_fuse SchedulerNode._compute_attrs""",
    "utils": "is_cpu_device should_assume_input_aligned use_scatter_fallback",
}
"""Functions that choose by device type, under their module in `torch._inductor`."""
_PATHS = {f"torch._inductor.{module}": names for module, names in DECISIONS.items()}
_PATHS["torch.nn.attention.flex_attention"] = "_apply_kernel_options _validate_device"

_H100 = {
    "multi_processor_count": 132,  # decides how reductions are split
    "major": 9,
    "regs_per_multiprocessor": 65536,
    "max_threads_per_multi_processor": 2048,
    "warp_size": 32,
}
_TRADED = {"cpu": "cuda", "cuda": "cpu"}
_TRADED_NAMES = {"is_cpu": "is_cuda", "is_cuda": "is_cpu"}
_MARK = "decides as for a GPU"


def install() -> None:
    from torch._dynamo.device_interface import CudaInterface
    from torch._inductor import config, graph, scheduler
    from torch._inductor.codegen import triton
    from torch._inductor.fx_passes import fuse_attention, pad_mm
    from torch._inductor.runtime.hints import DeviceProperties

    redirect()
    for module in _modules():
        if is_gpu := vars(module).get("is_gpu"):
            module.is_gpu = _answering(is_gpu, True)
    torch.cuda.get_device_capability = _answering(torch.cuda.get_device_capability, (9, 0))
    real = DeviceProperties.create
    DeviceProperties.create = staticmethod(lambda device: real(device)._replace(**_H100))
    fuse_attention._attention_iface = lambda device_type: CudaInterface  # 2.16 asks this instead
    pad_mm._pad_pass_measured = pad_mm.has_triton_for_device = lambda device: True  # 2.16
    triton.has_triton_stable_tma_api = pad_mm.has_triton = lambda: True
    graph.SUPPORTED_MKLDNN_DEVICES = ()  # or every convolution would become channels-last
    set_default(config, "cpp.weight_prepack", False)  # oneDNN's rewrites of frozen weights
    # This finds CPU scalars that a GPU kernel reads, and would now take every 0-d buffer for one.
    scheduler.Scheduler.update_zero_dim_cpu_tensor = lambda self: None


def redirect() -> None:
    """Trade the device types in each listed function that has not had it done yet."""
    for function in _functions():
        if _MARK not in function.__code__.co_consts:
            function.__code__ = _traded(function.__code__)


def _modules() -> Iterator[Any]:
    for name in _PATHS:
        if importlib.util.find_spec(name):
            yield importlib.import_module(name)


def _functions() -> Iterator[FunctionType]:
    for module in _modules():
        for path in _PATHS[module.__name__].split():
            found = functools.reduce(
                lambda at, name: getattr(at, name, None), path.split("."), module
            )
            found = getattr(found, "func", found)  # of a cached property
            function = inspect.unwrap(getattr(found, "__func__", found))
            if isinstance(function, FunctionType):
                yield function


def _traded(constant: Any) -> Any:
    if isinstance(constant, CodeType):
        names = tuple(_TRADED_NAMES.get(name, name) for name in constant.co_names)
        return constant.replace(co_consts=(*_traded(constant.co_consts), _MARK), co_names=names)
    if isinstance(constant, (tuple, frozenset)):
        return type(constant)(map(_traded, constant))
    return _TRADED.get(constant, constant) if isinstance(constant, str) else constant


def _answering(question: Callable[..., Any], answer: object) -> Callable[..., Any]:
    """The function, but for listed callers, which get a GPU's answer."""

    @functools.wraps(question)
    def ask(*args: Any, **kwargs: Any) -> Any:
        listed = _MARK in sys._getframe(1).f_code.co_consts
        return answer if listed else question(*args, **kwargs)

    return ask
