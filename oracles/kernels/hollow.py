"""Huge tensors that take no memory until a kernel touches it, and on which torch computes nothing.

Uses `TorchDispatchMode`, meta kernels and `torch.utils._pytree` (torch 2.9 to 2.16).
"""

import mmap
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from oracles.judge.regions import EagerMode

_LARGE = 1 << 20
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)  # Python names it from 3.13 on


class Hollow(EagerMode):
    """An operator with a large operand or result gives zeros, in the right shape and strides."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op.namespace != "aten":  # a user's operator, whose body has to be seen as well
            with self:
                return op.redispatch(
                    torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args, **kwargs
                )
        if op.is_view or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        is_large = _has_large((args, kwargs))
        if op._schema.is_mutable:
            return kwargs.get("out", args[0]) if is_large else op(*args, **kwargs)
        meta_args, meta_kwargs = tree_map_only(torch.Tensor, _on_meta, (args, kwargs))
        if any(argument.name == "device" for argument in op._schema.arguments):
            meta_kwargs["device"] = torch.device("meta")
        try:
            outline = op(*meta_args, **meta_kwargs)
        except (RuntimeError, NotImplementedError):  # its result depends on values
            if is_large:
                raise
            return op(*args, **kwargs)
        if is_large or _has_large(outline):
            return tree_map_only(torch.Tensor, _untouched, outline)
        return op(*args, **kwargs)


def _has_large(values: Any) -> bool:
    return any(torch.is_tensor(leaf) and leaf.numel() > _LARGE for leaf in tree_leaves(values))


def _on_meta(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _untouched(like: torch.Tensor) -> torch.Tensor:
    size = max(like.untyped_storage().nbytes(), 1)
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    storage = torch.frombuffer(memory, dtype=torch.uint8).untyped_storage()
    return torch.empty(0, dtype=like.dtype).set_(storage, 0, like.shape, like.stride())
