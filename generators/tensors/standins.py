"""What `torch` and `F` are while a line is vetted on the CPU.

They refuse calls that eager mode cannot run on CUDA (measured on torch 2.11), that torch leaves
undefined, or that would hang or kill this process. They run control flow without the compiler,
which eager mode would start.
"""

from typing import Any

import torch
from torch.nn import functional

from generators.builder import Unsuitable, require

_ALIGNMENT = 16
"""Bytes. CUDA's attention kernels assume it of an operand's first element, and fault without it."""
_MOST_TURNS = 100
"""A loop whose step is a changing number may never end."""


class Torch:
    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)

    def cond(self, test: Any, one: Any, other: Any, operands: Any) -> Any:
        results = one(*operands), other(*operands)
        pairs = zip(*results, strict=True) if isinstance(results[0], tuple) else [results]
        require(all((a.shape, a.stride()) == (b.shape, b.stride()) for a, b in pairs))
        return results[0 if test else 1]

    def while_loop(self, test: Any, body: Any, carried: Any) -> Any:
        for _ in range(_MOST_TURNS):
            if not test(*carried):
                return carried
            carried = body(*carried)
        raise Unsuitable

    def searchsorted(self, sequence: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        sorter = kwargs.get("sorter")
        _require_sorted(sequence if sorter is None else sequence.gather(-1, sorter))
        return torch.searchsorted(sequence, *args, **kwargs)

    def bucketize(self, values: Any, boundaries: Any, **kwargs: Any) -> torch.Tensor:
        _require_sorted(boundaries)
        return torch.bucketize(values, boundaries, **kwargs)

    def _scaled_mm(self, a: Any, b: Any, one: Any, other: Any, **kwargs: Any) -> torch.Tensor:
        """With the conditions of CUDA, and with scales for rows, which not every CPU build has."""
        require(a.is_contiguous() and b.T.is_contiguous())
        require(not (b.shape[0] % 16 or b.shape[1] % 16))
        require(all(scale.dtype is torch.float32 for scale in (one, other)))
        require(all(t.is_contiguous() for t in (one, other, kwargs.get("bias", one))))
        require(all(t.storage_offset() == 0 for t in (one, other, kwargs.get("bias", one))))
        result: torch.Tensor = (a.float() @ b.float()) * one * other + kwargs.get("bias", 0)
        return result.to(kwargs["out_dtype"])

    def igamma(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        return _not_half(torch.igamma(*args, **kwargs))

    def igammac(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        return _not_half(torch.igammac(*args, **kwargs))


class Functional:
    def __getattr__(self, name: str) -> Any:
        return getattr(functional, name)

    def pad(self, tensor: Any, pad: Any, mode: str = "constant", value: Any = None) -> torch.Tensor:
        result = functional.pad(tensor, pad, mode, value)
        require(mode == "constant" or result.numel() > 0 or not tensor.numel())
        return result

    def embedding(self, indices: Any, weight: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        require(weight.numel() > 0 or not weight.requires_grad)
        return functional.embedding(indices, weight, *args, **kwargs)

    def embedding_bag(self, indices: Any, weight: Any, *args: Any, **kwargs: Any) -> torch.Tensor:
        require(weight.numel() > 0)
        return functional.embedding_bag(indices, weight, *args, **kwargs)

    def channel_shuffle(self, tensor: Any, groups: int) -> torch.Tensor:
        tensor.view(*tensor.shape[:2], -1)  # as CUDA does, where the CPU copies
        result: torch.Tensor = functional.channel_shuffle(tensor, groups)
        return result

    def scaled_dot_product_attention(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        tensors = [part for part in (*args, *kwargs.values()) if isinstance(part, torch.Tensor)]
        require(all(t.numel() for t in tensors))  # some empty ones kill the process, on the CPU
        require(all(t.storage_offset() * t.element_size() % _ALIGNMENT == 0 for t in tensors))
        return functional.scaled_dot_product_attention(*args, **kwargs)


def _require_sorted(sequence: torch.Tensor) -> None:
    """In any other sequence, what a binary search finds depends on where it looks first."""
    require((sequence[..., :-1] <= sequence[..., 1:]).all())


def _not_half(result: torch.Tensor) -> torch.Tensor:
    require(result.element_size() > 2)
    return result
