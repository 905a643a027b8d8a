import math

import torch
import torch.nn.functional as F
from torch import nn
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


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = F.leaky_relu(v, 2.0) - w
        ctx.save_for_backward(v * 2, result)
        ctx.gain = gain
        mask = w * 2
        ctx.mark_non_differentiable(mask)
        return result, mask

    @staticmethod
    def backward(ctx, grad, _):
        kept, other = ctx.saved_tensors
        return -grad, grad, None


def scenario(compile, device):
    x2 = small_values((2, 12), 68, device).requires_grad_()
    x3 = distinct_values((10, 5, 10), 75, device).requires_grad_()
    x4 = small_values((10, 10, 5), 61, device).requires_grad_()
    x5 = (small_values((1, 10, 1), 29, device) / 2).requires_grad_()
    x6 = (small_values((1,), 90, device) + 0.0625).requires_grad_()
    x7 = small_values((1, 12, 5), 86, device, torch.int64).mT.contiguous().mT
    x8 = small_values((), 97, device, torch.int64)
    x9 = small_values((2, 2, 1), 48, device, torch.int64).repeat(2, 1, 1).chunk(2)[-1]
    x10 = (small_values((3,), 74, device, torch.int64) % 5)
    x11 = small_values((1, 12, 3), 37, device, torch.int64)
    x12 = distinct_values((2, 2, 2), 32, device).requires_grad_()
    x13 = small_values((2, 2, 2), 95, device)
    x14 = small_values((1,), 77, device).requires_grad_()
    x15 = small_values((1,), 74, device).requires_grad_()
    x16 = small_values((2, 1, 6), 75, device).requires_grad_()
    x17 = small_values((1,), 6, device).tile(2).chunk(2, -1)[-1].requires_grad_()
    x18 = small_values((2,), 76, device)
    x19 = (small_values((2,), 57, device).abs() + 1)
    x20 = small_values((2,), 91, device).requires_grad_()
    x21 = small_values((2,), 23, device).requires_grad_()
    layer1 = with_weights(nn.Embedding(7, 4), 20, device)
    x22 = small_values((5, 9), 91, device, torch.int64)
    x23 = x22.transpose(0, -1)
    x24 = small_values((5, 9), 94, device)
    x25 = small_values((1,), 92, device).requires_grad_()
    x26 = small_values((9, 1), 60, device).requires_grad_()
    x27 = small_values((9, 6, 12), 39, device).requires_grad_()
    x28 = small_values((6, 12), 41, device).requires_grad_()
    x29 = small_values((5, 5), 1, device).requires_grad_()
    x30 = small_values((5, 5), 9, device, torch.int64).gt(0)
    x31 = small_values((5, 5), 5, device).requires_grad_()
    x32 = small_values((1, 2, 2), 38, device).requires_grad_()
    x33 = (small_values((7,), 10, device, torch.int64) % 5)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30, x31, x32, x33):
        t1 = F.selu(x2)
        t2 = torch.bmm(x3, x4)
        t3 = F.glu(t1, 1)
        t4 = F.conv1d(x4, x5, x6, padding="same")
        t5 = t4[1:5]
        t6 = F.avg_pool2d(t4, (2, 4), padding=(1, 2), ceil_mode=True, count_include_pad=False)
        t7 = F.normalize(t5, 3, -3)
        t8 = torch.func.grad(lambda w: (torch.func.grad(lambda v: torch.var(F.leaky_relu(v, 2.0), -3, keepdim=True).square().sum())(w) * w).sum())(t7)
        t9 = torch.triu(t7, -1)
        t10 = torch.std(t8, (1, 2))
        t11 = t2.transpose(0, 2)
        t12 = x7 | x8
        t13 = x9 != -2
        t14 = t10 * t10.amax(0, keepdim=True)
        t15 = F.silu(x4)
        t16 = t10 + 1.5
        t17 = torch.index_add(t12, -1, x10, x11, alpha=-1)
        inside = (t15 / 4).detach() / 4 + 0.5
        t18, t19, t20, t21 = torch.special.modified_bessel_k0(inside), torch.special.bessel_j0(inside), torch.special.chebyshev_polynomial_v(inside, 3), torch.special.laguerre_polynomial_l(inside, 2)
        t22 = torch.linalg.matrix_power(x12, -1)
        t23, t24 = Custom1.apply(t22, x13, 3)
        t25 = F.group_norm(t6, 1, weight=x14, bias=x15, eps=0.5)
        t26 = F.prelu(x16, x17)
        t27 = t23.repeat_interleave(3, -1)
        t28 = checkpoint(lambda v: F.gelu(F.elu(v, alpha=0.5)), t25, use_reentrant=False)
        t29 = F.batch_norm(t24, x18, x19, weight=x20, bias=x21)
        t30 = torch.cat([t17, x7], -1)
        t31 = layer1(t30.long() % 7)
        t32 = x23 + x22.sum()
        x23.transpose(-2, -1).permute((0, 1))[-7:] += 2
        t33 = x22 * 2
        t34 = t32 * x23
        x24.as_strided((2, 2), (1, 3)).add_(2.5)
        t35 = t32.permute((1, 0))
        t36 = x7.atan()
        t37 = torch.addmm(x25, x24, x26, beta=-3.0, alpha=0.5).relu()
        t38 = F.rms_norm(x27, (6, 12), weight=x28, eps=0.5)
        t39 = torch.ldexp(x16, torch.arange(x16.shape[-1], device=x16.device) % 3)
        t40 = torch.where(x30, x29, x31)
        t41 = t29.slice_scatter(x32, -3, -2, -1, 3)
        t42 = x32.sub(t41, alpha=-2)
        t43 = F.mish(t39)
        t44 = torch.index_select(x24, -2, x33)
        return t2, t3, t4, t6, t8, t9, t10, t11, t13, t14, t16, t17, t18, t19, t20, t21, t22, t24, t25, t26, t27, t28, t30, t31, t32, t33, t34, t35, t36, t37, t38, t39, t40, t42, t43, t44

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t2, t3, t4, t6, t8, t9, t10, t11, t13, t14, t16, t17, t18, t19, t20, t21, t22, t24, t25, t26, t27, t28, t30, t31, t32, t33, t34, t35, t36, t37, t38, t39, t40, t42, t43, t44 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30, x31, x32, x33)
        backpropagate(t2, t3, t4, t6, t8, t9, t10, t11, t14, t16, t22, t25, t26, t27, t28, t31, t37, t38, t39, t40, t42, t43)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4, x5.grad = x5.grad, None
        grad5, x6.grad = x6.grad, None
        grad6, x12.grad = x12.grad, None
        grad7, x14.grad = x14.grad, None
        grad8, x15.grad = x15.grad, None
        grad9, x16.grad = x16.grad, None
        grad10, x17.grad = x17.grad, None
        grad11, x20.grad = x20.grad, None
        grad12, x21.grad = x21.grad, None
        grad13 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad14, x25.grad = x25.grad, None
        grad15, x26.grad = x26.grad, None
        grad16, x27.grad = x27.grad, None
        grad17, x28.grad = x28.grad, None
        grad18, x29.grad = x29.grad, None
        grad19, x31.grad = x31.grad, None
        grad20, x32.grad = x32.grad, None
        seen1 = x22
        seen2 = x24
        seen3 = [x2, x4, x7, x8, x9, x11, x13, x16, x23, x25, x26, x27, x29, x30, x31, x32]
        return t2, t3, t4, t6, t8, t9, t10, t11, t13, t14, t16, t17, t18, t19, t20, t21, t22, t24, t25, t26, t27, t28, t30, t31, t32, t33, t34, t35, t36, t37, t38, t39, t40, t42, t43, t44, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, grad11, grad12, grad13, grad14, grad15, grad16, grad17, grad18, grad19, grad20, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((2, 12), 69, device).requires_grad_()
    x7 = small_values((1, 12, 5), 87, device, torch.int64).mT.contiguous().mT
    x9 = small_values((2, 2, 1), 49, device, torch.int64).repeat(2, 1, 1).chunk(2)[-1]
    x10 = (small_values((3,), 75, device, torch.int64) % 5)
    x16 = small_values((2, 1, 6), 76, device).requires_grad_()
    x22 = small_values((5, 9), 92, device, torch.int64)
    x23 = x22.transpose(0, -1)
    x24 = small_values((5, 9), 95, device)
    x27 = small_values((9, 6, 12), 40, device).requires_grad_()
    x29 = small_values((5, 5), 2, device).requires_grad_()
    out.append(run())
    return out
