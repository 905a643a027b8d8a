import functools

import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


@torch.library.custom_op("case::operator1", mutates_args=["v", "w"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


@torch.library.custom_op("case::operator2", mutates_args=["v"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


def scenario(compile, device):
    x2 = small_values((2,), 96, device, torch.bfloat16).requires_grad_()
    x3 = small_values((9,), 34, device, torch.bfloat16).requires_grad_()
    x4 = small_values((9, 2), 95, device, torch.bfloat16).mT.contiguous().mT.requires_grad_()
    x5 = small_values((8,), 33, device, torch.bfloat16).tile(2).chunk(2, -1)[-1].requires_grad_()
    x6 = small_values((8, 9), 16, device, torch.bfloat16).requires_grad_()
    x7 = small_values((2, 7), 17, device, torch.int32)
    x8 = small_values((2, 7), 79, device, torch.int32)
    torch._functorch.config.activation_memory_budget = 0.5

    def fn(x2, x3, x4, x5, x6, x7, x8):
        t1 = checkpoint(lambda v: F.relu6(v * 2), x2, use_reentrant=False, context_fn=functools.partial(torch.utils.checkpoint.create_selective_checkpoint_contexts, [torch.ops.aten.sum.dim_IntList, torch.ops.aten.mm.default, torch.ops.aten.add.Tensor]))
        t2 = checkpoint(lambda v: F.linear(v, x4, x3).roll(-9), t1, use_reentrant=False, context_fn=functools.partial(torch.utils.checkpoint.create_selective_checkpoint_contexts, [torch.ops.aten._softmax.default, torch.ops.aten.sum.dim_IntList, torch.ops.aten.mm.default]))
        t3 = checkpoint(lambda v: F.linear(v.cumsum(-1), x6, x5), t2, use_reentrant=False)
        operator1(x7.permute((1, -2))[:1], x7.permute((1, -2))[-1:])
        operator2(x7, x8.detach())
        t4 = checkpoint(lambda v: F.leaky_relu(v, 0.125), t2, use_reentrant=False, context_fn=functools.partial(torch.utils.checkpoint.create_selective_checkpoint_contexts, [torch.ops.aten._softmax.default, torch.ops.aten.sum.dim_IntList, torch.ops.aten.mul.Tensor]))
        t5 = checkpoint(lambda v: F.leaky_relu(v, 2.0), t3, use_reentrant=False)
        t6 = t4[4:12:3]
        return t2, t4, t5, t6

    f = compile(fn, backend="inductor", fullgraph=True, options={"triton.prefer_nd_tiling": True})

    def run():
        t2, t4, t5, t6 = f(x2, x3, x4, x5, x6, x7, x8)
        backpropagate(t2, t4, t5, t6)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4, x5.grad = x5.grad, None
        grad5, x6.grad = x6.grad, None
        seen1 = x7
        seen2 = [x2, x4, x6, x8]
        return t2, t4, t5, t6, grad1, grad2, grad3, grad4, grad5, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((2,), 97, device, torch.bfloat16).requires_grad_()
    x7 = small_values((2, 11), 18, device, torch.int32)
    x8 = small_values((2, 11), 79, device, torch.int32)
    out.append(run())
    x2 = small_values((2,), 98, device, torch.bfloat16).requires_grad_()
    x7 = small_values((2, 9), 19, device, torch.int32)
    x8 = small_values((2, 9), 79, device, torch.int32)
    out.append(run())
    return out
