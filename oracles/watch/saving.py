"""Where an eager run keeps what it saves for its backward pass, which is most of its memory.

Uses the stack of hooks for saved tensors (torch 2.9 to 2.16).
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch.autograd.graph import saved_tensors_hooks
from torch.utils._python_dispatch import _disable_current_modes

from oracles.watch.state import free_gpu_memory
from oracles.worker.resources import free_host_memory

T = TypeVar("T")

_SMALL = 1 << 20


def run(work: Callable[[], T], hooks: Any) -> T:
    """Work under hooks, which also keep its tensors from the job's own, such as a checkpoint's.

    A graph that differentiates a part of itself cannot run under them, and runs again without.
    """
    try:
        with hooks:
            return work()
    except (RuntimeError, TypeError) as error:
        if isinstance(error, torch.OutOfMemoryError):
            raise
    has_hooks = torch._C._autograd._top_saved_tensors_default_hooks(True) is not None
    own = saved_tensors_hooks(torch.Tensor.detach, lambda tensor: tensor)
    with own if has_hooks else contextlib.nullcontext():
        return work()


def nothing() -> Any:
    """For a run with no backward pass."""
    return saved_tensors_hooks(lambda tensor: None, lambda gone: gone)


def sparingly(inputs: int) -> Any:
    """Moves to the host what would double the job's use of the GPU. `inputs` are so many bytes."""
    on_gpu = on_host = 0
    if torch.cuda.is_initialized():
        free = free_gpu_memory(torch.device("cuda", torch.cuda.current_device()))
        on_gpu, on_host = (
            min(free // 3, max(5 * inputs, _first_peak()) // 2),
            free_host_memory() // 8,
        )

    def pack(tensor: torch.Tensor) -> tuple[torch.Tensor, torch.device]:
        nonlocal on_gpu, on_host
        is_input = (tensor if tensor._base is None else tensor._base).is_leaf
        is_movable = type(tensor) is torch.Tensor and tensor.is_cuda and not is_input
        # A copy of any other would have other strides, which a backward kernel may not expect.
        if is_movable and tensor.nbytes > _SMALL and tensor.is_contiguous():
            on_gpu -= tensor.nbytes
            if on_gpu < 0 and (on_host := on_host - tensor.nbytes) > 0:
                with _disable_current_modes():
                    copy = torch.empty_like(tensor, device="cpu", pin_memory=True)
                    return copy.copy_(tensor.detach(), non_blocking=True), tensor.device
        return tensor.detach(), tensor.device

    def unpack(packed: tuple[torch.Tensor, torch.device]) -> torch.Tensor:
        with _disable_current_modes():
            return packed[0].to(packed[1], non_blocking=True)

    return saved_tensors_hooks(pack, unpack)


@functools.cache
def _first_peak() -> int:
    """The job's own: a later peak may be that of a check."""
    return int(torch.cuda.max_memory_allocated())
