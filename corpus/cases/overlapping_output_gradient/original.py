import math

import torch
import torch.nn.functional as F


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
    x2 = small_values((2, 5, 33), 65, device).requires_grad_()
    x3 = (small_values((2, 5, 1), 16, device) * 4 + 1).requires_grad_()
    x4 = small_values((2, 0, 33), 7, device)[:1].expand(2, -1, -1).requires_grad_()
    x5 = small_values((2, 1, 33), 21, device)
    x6 = distinct_values((4, 3, 2, 1), 2, device).contiguous(memory_format=torch.channels_last)
    x7 = small_values((1, 2, 1, 1), 1, device)
    x8 = small_values((4, 4, 4), 96, device).requires_grad_()
    x9 = (small_values((6,), 49, device, torch.int64) % 4)
    x10 = small_values((5,), 29, device).requires_grad_()
    x11 = small_values((5, 33), 69, device).mT.contiguous().mT.requires_grad_()
    x12 = small_values((4, 4), 40, device).requires_grad_()
    x13 = small_values((4,), 82, device).requires_grad_()
    x14 = small_values((2, 33, 5), 93, device)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14):
        t1 = x2 % x3
        t2 = torch.cat([x5, x2, x4, x2.flip(1)], 1)
        t3 = torch.movedim(x6, [0, 1, 2, 3], [3, 2, 1, 0])
        t4 = torch.clone(t2, memory_format=torch.contiguous_format).as_strided((4, 4), (1, 2), 583)
        t5 = F.hardtanh(t4)
        t6 = F.adaptive_avg_pool2d(t3, (4, 1))
        t7 = x5 >= t1
        t8 = torch.slice_scatter(t6, x7, 2, 3, 4, 3)
        t9 = t8.detach().topk(2, -2, largest=False).values
        t10, t11 = torch.gradient(x8, dim=(0, 1), spacing=[2.0, 1.0], edge_order=2)
        t12 = torch.index_fill(t11, -3, x9, -0.5)
        t12.permute((2, -3, 1)).cos_()
        t13 = torch.softmax(x10, 0)
        t14 = (x11 / 4).floor()
        t15 = t12 @ x12.mT
        t16 = F.max_pool2d(t1, (4, 4), padding=(0, 2))
        t17 = F.interpolate(t2, scale_factor=(0.5,), mode="linear", align_corners=False)
        t18 = F.huber_loss(x2, t1)
        t19 = F.linear(t10, t5, x13)
        t20 = torch.linalg.vector_norm(t16, 2, 2, keepdim=True)
        with torch.no_grad():
            t21 = F.leaky_relu(F.relu6(t19 * 2), -0.5) + 1
        t22 = t21.relu()
        t23 = t20 - 3
        t24 = (x14.abs() + 1).rsqrt()
        return t1, t2, t3, t4, t5, t7, t8, t9, t11, t12, t13, t14, t15, t16, t17, t18, t22, t23, t24

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3, t4, t5, t7, t8, t9, t11, t12, t13, t14, t15, t16, t17, t18, t22, t23, t24 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14)
        backpropagate(t1, t2, t4, t5, t11, t12, t13, t14, t15, t16, t17, t18, t23)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4, x8.grad = x8.grad, None
        grad5, x10.grad = x10.grad, None
        grad6, x11.grad = x11.grad, None
        grad7, x12.grad = x12.grad, None
        grad8, x13.grad = x13.grad, None
        seen1 = [x2, x4, x5, x7, x8, x10, x11, x12, x14]
        return t1, t2, t3, t4, t5, t7, t8, t9, t11, t12, t13, t14, t15, t16, t17, t18, t22, t23, t24, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, seen1

    out = []
    out.append(run())
    x2 = small_values((2, 5, 33), 66, device).requires_grad_()
    x10 = small_values((5,), 30, device).requires_grad_()
    x11 = small_values((5, 33), 70, device).mT.contiguous().mT.requires_grad_()
    x14 = small_values((2, 33, 5), 94, device)
    out.append(run())
    return out
