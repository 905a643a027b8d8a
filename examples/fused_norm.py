"""A fused RMS norm with autotuning, a prune hook and a backward, registered as an operation.

python -m fuzz kernel examples/fused_norm.py
python -m fuzz --plugin examples/fused_norm.py
"""

from typing import Any

import torch
import triton
import triton.language as tl

FUZZ_OPERATIONS = [
    {
        "launcher": "rms_norm",
        "reference": "plain_rms_norm",
        "inputs": [
            {"shape": ["rows", "columns"], "dtypes": ["float32", "float16"]},
            {"shape": ["columns"], "contiguous": True},
            {"number": "float", "min": 0.125},
        ],
        "differentiable": True,
    }
]


def wide_enough(configs: list[Any], named_args: dict[str, Any], **kwargs: Any) -> list[Any]:
    """One block must hold a whole row."""
    return [config for config in configs if config.kwargs["BLOCK"] >= named_args["columns"]]


@triton.autotune(
    configs=[triton.Config({"BLOCK": size}) for size in (16, 256, 1024)],
    key=["columns"],
    prune_configs_by={"early_config_prune": wide_enough},
)
@triton.jit
def forward_kernel(
    x, weight, out, scales, columns, row_stride, col_stride, eps, BLOCK: tl.constexpr
):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    mask = cols < columns
    values = tl.load(x + row * row_stride + cols * col_stride, mask=mask, other=0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(values * values, 0) / columns + tl.cast(eps, tl.float32))
    gains = tl.load(weight + cols, mask=mask).to(tl.float32)
    tl.store(out + row * columns + cols, values * scale * gains, mask=mask)
    tl.store(scales + row, scale)


@triton.jit
def backward_kernel(normed, pulled, scales, x_grad, columns, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    offs, mask = row * columns + cols, cols < columns
    n = tl.load(normed + offs, mask=mask, other=0)
    p = tl.load(pulled + offs, mask=mask, other=0)
    tl.store(x_grad + offs, (p - n * tl.sum(n * p, 0) / columns) * tl.load(scales + row), mask=mask)


class RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
        rows, columns = x.shape
        out = x.new_empty(rows, columns)
        scales = x.new_empty(rows, dtype=torch.float32)
        forward_kernel[(rows,)](x, weight, out, scales, columns, x.stride(0), x.stride(1), eps)
        ctx.save_for_backward(x, weight, scales)
        return out

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        x, weight, scales = ctx.saved_tensors
        rows, columns = x.shape
        normed = (x.float() * scales[:, None]).contiguous()
        pulled = (grad.float() * weight).contiguous()
        x_grad = x.new_empty(rows, columns)
        backward_kernel[(rows,)](normed, pulled, scales, x_grad, columns, BLOCK=1024)
        return x_grad, (grad * normed).sum(0).to(weight.dtype), None


def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
    if x.shape[1] > 1024:
        raise ValueError("a row has to fit into one block")
    return RMSNorm.apply(x, weight, eps)


def plain_rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x, x.shape[1:], weight, eps)
