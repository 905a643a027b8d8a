import math

import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed))
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((9, 2), 44, device)
    x3 = distinct_values((4, 1, 130), 39, device, torch.float16).mT.contiguous().mT.requires_grad_()
    x4 = (small_values((6,), 85, device, torch.int64) % 2)
    x5 = small_values((9, 6), 97, device).requires_grad_()
    x6 = distinct_values((8, 4, 3), 1, device)
    x7 = distinct_values((2, 3), 48, device).requires_grad_()
    x8 = small_values((2, 130, 9), 47, device)
    x9 = small_values((2, 130, 9), 96, device).requires_grad_()
    x10 = small_values((2, 130, 9), 72, device).movedim(0, -1).contiguous().movedim(-1, 0).requires_grad_()
    x11 = small_values((5,), 22, device).requires_grad_()
    x12 = small_values((5, 9), 65, device).requires_grad_()
    x13 = small_values((3, 4, 2, 33), 80, device)
    x14 = x13[-1]
    x15 = (small_values((7,), 61, device, torch.int64) % 4)
    x16 = small_values((7, 2, 3), 49, device).requires_grad_()
    torch._functorch.config.activation_memory_budget = 0.5

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16):
        inside = (x2 / 8) / 4 + 0.5
        t1, t2, t3, t4 = torch.ops.prims.bessel_j0(inside), torch.ops.prims.log10(inside), torch.ops.prims.lgamma(inside), torch.ops.prims.asinh(inside)
        t5, t6 = x3.kthvalue(2, 0)
        t7 = t4.index_add(-1, x4, x5)
        t8 = F.relu(t4)
        t9 = F.logsigmoid(x5)
        t10 = t8.log_softmax(1)
        t11 = F.adaptive_avg_pool2d(x6, (None, None))
        t12 = t9 * 0.5
        t13 = x7.double()
        t14 = torch.cumsum(t13, -1)
        t15 = (x2 * 4 + 100).log_softmax(1)
        t16 = F.interpolate(t11, scale_factor=(0.75,), mode="linear", align_corners=False)
        t17 = torch.var(t15, 1, correction=0)
        t12[:5:3][..., :-1] += -2
        t18 = t13.roll(-2, 1)
        t19 = t16.square()
        t20 = t18.sum((-2, 1), keepdim=True)
        t21 = torch.where(x8 > x9, x8, x10)
        t22 = F.linear(t17, x12, x11)
        t23 = t19 * torch.arange(t19.shape[-1], device=t19.device)
        t24 = x12.diagonal(2, 0, -1)
        t25 = checkpoint(lambda v: ((2 ** (v / 4)) @ x12), t24, use_reentrant=False)
        t26 = F.max_pool1d(t23, (2,), padding=(1,), ceil_mode=True)
        t27 = x14 + x13.sum()
        x13.diagonal(3, -4, -1).index_add_(-3, x15, x16)
        t28 = x14 * 3
        return t1, t2, t3, t5, t6, t7, t8, t10, t12, t14, t15, t16, t17, t20, t21, t22, t25, t26, t27, t28

    f = compile(fn, backend="aot_eager_decomp_partition", fullgraph=True)

    def run():
        t1, t2, t3, t5, t6, t7, t8, t10, t12, t14, t15, t16, t17, t20, t21, t22, t25, t26, t27, t28 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16)
        backpropagate(t5, t7, t12, t14, t20, t21, t22, t25, t28, x13)
        grad1, x3.grad = x3.grad, None
        grad2, x5.grad = x5.grad, None
        grad3, x7.grad = x7.grad, None
        grad4, x9.grad = x9.grad, None
        grad5, x10.grad = x10.grad, None
        grad6, x11.grad = x11.grad, None
        grad7, x12.grad = x12.grad, None
        grad8, x16.grad = x16.grad, None
        seen1 = x13
        seen2 = [x2, x3, x5, x8, x9, x10, x12, x14, x16]
        return t1, t2, t3, t5, t6, t7, t8, t10, t12, t14, t15, t16, t17, t20, t21, t22, t25, t26, t27, t28, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((9, 2), 45, device)
    x3 = distinct_values((4, 1, 130), 40, device, torch.float16).mT.contiguous().mT.requires_grad_()
    x8 = small_values((2, 130, 9), 48, device)
    x13 = small_values((3, 4, 2, 33), 81, device)
    x14 = x13[-1]
    out.append(run())
    return out
