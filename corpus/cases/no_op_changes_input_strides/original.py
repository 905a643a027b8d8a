import math

import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 4}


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
    x2 = small_values((3, 3, 17, 2), 47, device).mT.contiguous().mT
    x3 = (small_values((2,), 16, device).abs() + 1).repeat_interleave(2, -1)[..., ::2]
    x4 = (small_values((3, 3, 17, 2), 77, device) / 16 + 0.5)
    x5 = small_values((2, 300), 27, device).requires_grad_()
    x6 = small_values((300,), 17, device).requires_grad_()
    x7 = small_values((300,), 68, device).repeat_interleave(2, -1)[..., ::2]
    x8 = small_values((2, 300), 8, device, torch.int64).gt(0)
    x9 = distinct_values((1, 3, 4, 4, 4), 18, device).requires_grad_()
    x10 = small_values((3, 3, 3, 3, 3), 3, device).requires_grad_()
    x11 = small_values((3,), 45, device).requires_grad_()
    x12 = small_values((2, 2, 3, 17), 50, device).requires_grad_()
    x13 = (small_values((4, 1, 3, 1), 90, device) / 2).repeat(2, 1, 1, 1).chunk(2)[-1].requires_grad_()
    x14 = small_values((2, 300), 74, device)
    x15 = small_values((3, 2, 8), 96, device).requires_grad_()
    x16 = small_values((1,), 98, device).requires_grad_()
    x17 = small_values((3, 1, 8), 62, device)
    x18 = (small_values((2, 8), 9, device) * 4 + 1).requires_grad_()
    x19 = (small_values((6, 4), 31, device, torch.int64) * 4 % 51)
    x20 = small_values((6, 4), 8, device).requires_grad_()
    x21 = small_values((2, 17), 45, device).tile(2).chunk(2, -1)[-1].requires_grad_()
    x22 = small_values((2, 6), 90, device).requires_grad_()
    x23 = small_values((2, 4), 43, device).requires_grad_()
    x24 = small_values((3,), 80, device).requires_grad_()
    x25 = small_values((3, 4), 83, device).requires_grad_()
    x26 = distinct_values((2, 300, 2), 94, device).requires_grad_()
    x27 = (small_values((4,), 54, device, torch.int64) % 6 - 3)
    x28 = small_values((4,), 13, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28):
        t1 = F.binary_cross_entropy_with_logits(x2, x4, weight=x3, reduction="none")
        t2 = checkpoint(lambda v: F.hardtanh(F.layer_norm(v, (300,), weight=x6, bias=x7).sum(), 0.5, 2.5), x5, use_reentrant=False)
        t3 = t1.reshape((6, 51))
        t4 = (t3 + torch.zeros(t3.shape, dtype=t3.dtype, device=t3.device)) + 1
        t5 = x5.masked_fill(x8, -1)
        t6 = F.hardswish(x5)
        t7 = F.conv_transpose3d(x9, x10, x11, stride=(2, 2, 2), padding=2, output_padding=(1, 1, 1), groups=1)
        t8 = F.conv2d(x12, x13, stride=(1, 2), padding=(2, 2), groups=2)
        t9, t10 = t1.split(9, -2)
        t11 = F.group_norm(t10, 3, eps=2.0)
        t12 = torch.vstack([t5, x14])
        t13 = torch.baddbmm(x16, x15, x17.mT, beta=3, alpha=0.5)
        t14, t15 = torch.broadcast_tensors(t5, x14)
        t16 = F.gelu(t15, approximate="tanh")
        t17 = t16.clone(memory_format=torch.contiguous_format).as_strided((3, 4), (10, 2), 457)
        t18 = x15.detach()
        t19 = t18 + t13 / x18 * 2.0
        t19.transpose(1, 2).mul_(t19.transpose(1, 2).sum(0, True))
        parts = (t12 * 2).split(4, 0)
        t20 = torch.stack([*parts[0].split(1, 0), *parts[1:]], 0) + 1
        t21 = torch.arange(-3, 8, 3, dtype=t15.dtype, device=t15.device)
        t22, t23 = t21.split([3, 1], 0)
        t24 = t23 + t3
        t25 = t14 - t15
        t26 = t24.scatter_add(1, x19, x20)
        t27, t28, t29 = x21.split([1, 10, 6], -1)
        t30 = t29.gather(-1, x22.long() % t29.size(-1))
        t31 = (t28 * 1.5).ceil()
        t32, t33, t34 = [part * 2 for part in torch.cat([x21, x23], -1).split([1, 16, 4], -1)]
        t35 = F.linear(t34, x25, x24)
        t36 = t30.detach().sort(-1, True).values
        t37 = t36.transpose(-2, -1)
        t38 = F.elu(t20, alpha=1.5)
        t39 = torch.unsqueeze(x10, -3).squeeze()
        t40 = F.avg_pool3d(t39, (2, 2, 2), stride=(3, 2, 2), padding=(1, 1, 0), ceil_mode=True)
        t41, t42 = F.max_pool2d(x26, (6, 3), stride=(3, 2), padding=(0, 1), ceil_mode=True, return_indices=True)
        t43 = torch.index_put(x25, [x27], x28, accumulate=True)
        t44 = t42.relu()
        return t2, t4, t6, t7, t8, t9, t11, t16, t17, t19, t22, t25, t26, t27, t28, t31, t32, t33, t34, t35, t37, t38, t40, t41, t43, t44

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t2, t4, t6, t7, t8, t9, t11, t16, t17, t19, t22, t25, t26, t27, t28, t31, t32, t33, t34, t35, t37, t38, t40, t41, t43, t44 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28)
        backpropagate(t2, t6, t7, t8, t19, t25, t26, t27, t28, t31, t32, t33, t34, t35, t38, t40, t41, t43)
        grad1, x5.grad = x5.grad, None
        grad2, x6.grad = x6.grad, None
        grad3, x9.grad = x9.grad, None
        grad4, x10.grad = x10.grad, None
        grad5, x11.grad = x11.grad, None
        grad6, x12.grad = x12.grad, None
        grad7, x13.grad = x13.grad, None
        grad8, x15.grad = x15.grad, None
        grad9, x16.grad = x16.grad, None
        grad10, x18.grad = x18.grad, None
        grad11, x20.grad = x20.grad, None
        grad12, x21.grad = x21.grad, None
        grad13, x22.grad = x22.grad, None
        grad14, x23.grad = x23.grad, None
        grad15, x24.grad = x24.grad, None
        grad16, x25.grad = x25.grad, None
        grad17, x26.grad = x26.grad, None
        grad18, x28.grad = x28.grad, None
        seen1 = [x2, x5, x8, x10, x11, x12, x14, x15, x16, x17, x20, x21, x22, x23, x25, x26, x28]
        return t2, t4, t6, t7, t8, t9, t11, t16, t17, t19, t22, t25, t26, t27, t28, t31, t32, t33, t34, t35, t37, t38, t40, t41, t43, t44, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, grad11, grad12, grad13, grad14, grad15, grad16, grad17, grad18, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 3, 17, 2), 48, device).mT.contiguous().mT
    x5 = small_values((2, 300), 28, device).requires_grad_()
    x12 = small_values((2, 2, 3, 17), 51, device).requires_grad_()
    x15 = small_values((3, 2, 8), 97, device).requires_grad_()
    x19 = (small_values((6, 4), 32, device, torch.int64) * 4 % 51)
    x21 = small_values((2, 17), 46, device).tile(2).chunk(2, -1)[-1].requires_grad_()
    x26 = distinct_values((2, 300, 2), 95, device).requires_grad_()
    out.append(run())
    x2 = small_values((3, 3, 17, 2), 49, device).mT.contiguous().mT
    x5 = small_values((2, 300), 29, device).requires_grad_()
    x12 = small_values((2, 2, 3, 17), 52, device).requires_grad_()
    x15 = small_values((3, 2, 8), 98, device).requires_grad_()
    x19 = (small_values((6, 4), 33, device, torch.int64) * 4 % 51)
    x21 = small_values((2, 17), 47, device).tile(2).chunk(2, -1)[-1].requires_grad_()
    x26 = distinct_values((2, 300, 2), 96, device).requires_grad_()
    out.append(run())
    return out
