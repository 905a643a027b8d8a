import math

import torch
import torch.nn.functional as F
from torch import nn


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
        result = v.pow(3).relu() * w
        ctx.save_for_backward(result, w)
        ctx.gain = gain
        return result

    @staticmethod
    def backward(ctx, grad):
        kept, other = ctx.saved_tensors
        return grad.clamp(-1, 1), None, None


def scenario(compile, device):
    x2 = small_values((6, 12), 53, device).requires_grad_()
    x3 = small_values((6, 3), 49, device)
    x4 = small_values((12, 3), 73, device).requires_grad_()
    x5 = small_values((6, 6, 6), 36, device).mT.contiguous().mT
    x6 = small_values((2, 3, 6, 6), 83, device).requires_grad_()
    x7 = small_values((2, 6), 13, device).requires_grad_()
    x8 = (small_values((1, 3, 3, 2), 9, device) / 2).requires_grad_()
    x9 = (small_values((1,), 93, device) + 0.0625).requires_grad_()
    x10 = small_values((3,), 65, device).requires_grad_()
    x11 = (small_values((1, 6), 70, device, torch.int64) % 6)
    x12 = small_values((1, 6), 29, device).movedim(0, -1).contiguous().movedim(-1, 0).requires_grad_()
    x13 = small_values((2, 6), 94, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    x14 = distinct_values((6, 2), 40, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x15 = small_values((6,), 5, device).requires_grad_()
    x16 = small_values((20, 20), 2, device).requires_grad_()
    x17 = (small_values((2, 3, 1), 3, device) / 16 + 0.5)
    x18 = small_values((2, 1, 2), 79, device).requires_grad_()
    x19 = small_values((2, 12), 68, device).requires_grad_()
    x20 = small_values((12,), 30, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    x21 = small_values((2, 1, 2), 55, device).requires_grad_()
    x22 = small_values((2, 6, 12), 24, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    layer1 = with_weights(nn.Sequential(nn.Linear(12, 6), nn.Hardswish(), nn.Linear(6, 12)), 5, device)
    x23 = small_values((2, 2), 51, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20, x21, x22, x23):
        t1 = torch.addmm(x3, x2, x4, beta=0.5)
        t2 = F.interpolate(x5, scale_factor=(4.0,), mode="nearest")
        t3 = x5.detach().topk(6, -3, largest=False).values
        t2.reshape((-1, 9)).select(1, -7).sub_(t2.reshape((-1, 9)).select(1, -7).roll(1, 0))
        t3.unflatten(0, (2, -1))[:] = x6[:]
        t4 = F.relu6(x7 * 2)
        t5 = F.leaky_relu(x7, 0.25)
        t6 = F.conv2d(x6, x8, x9, stride=(3, 3), padding=(2, 2), dilation=(1, 2))
        t6.add_(x10)
        t7 = torch.scatter_reduce(t5, -1, x11, x12, "amin", include_self=True)
        t8 = (t7 * 4 + 300).log_softmax(1)
        t9 = F.layer_norm(t5, (2, 6), weight=x13, eps=0.1)
        t10, t11 = torch.kthvalue(x14, 1, -1, keepdim=True)
        t12 = F.group_norm(t9, 2, weight=x15)
        t11[:4:2].sub_(3)
        t13 = torch.var(t12, 0, correction=0)
        t14 = torch.tanh(x16)
        t15 = t10.view((2, 3, 1))
        t16 = F.binary_cross_entropy((t15 / 1) / 2 + 0.5, x17, reduction="none")
        t17 = F.silu(x16)
        t18 = x16.mT.contiguous()
        t19 = F.gelu(t14, approximate="tanh")
        t20 = F.relu(x6)
        t21 = t11.sum(-2, keepdim=True)
        t22 = t13.addcmul(t20, x6, value=-0.5)
        t23 = torch.bmm(t16, x18)
        t24 = torch.xlogy(x20, (x19.abs() + 0.25))
        t25 = x7.to(torch.int8)
        t26 = x18 - x21
        t27 = layer1(x22)
        t28 = F.linear(t26, x23)
        t29 = Custom1.apply(t3, x5 * 2, 0.5)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t16, t17, t18, t19, t20, t21, t22, t23, t24, t25, t26, t27, t28, t29

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t16, t17, t18, t19, t20, t21, t22, t23, t24, t25, t26, t27, t28, t29 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20, x21, x22, x23)
        backpropagate(t1, t3, t4, t5, t6, t7, t8, t9, t12, t17, t18, t19, t20, t22, t23, t24, t26, t27, t28, t29)
        grad1, x2.grad = x2.grad, None
        grad2, x4.grad = x4.grad, None
        grad3, x6.grad = x6.grad, None
        grad4, x7.grad = x7.grad, None
        grad5, x8.grad = x8.grad, None
        grad6, x9.grad = x9.grad, None
        grad7, x10.grad = x10.grad, None
        grad8, x12.grad = x12.grad, None
        grad9, x13.grad = x13.grad, None
        grad10, x15.grad = x15.grad, None
        grad11, x16.grad = x16.grad, None
        grad12, x18.grad = x18.grad, None
        grad13, x19.grad = x19.grad, None
        grad14, x20.grad = x20.grad, None
        grad15, x21.grad = x21.grad, None
        grad16, x22.grad = x22.grad, None
        grad17 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad18, x23.grad = x23.grad, None
        seen1 = [x2, x3, x4, x5, x6, x7, x10, x12, x14, x16, x18, x19, x20, x21, x22, x23]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t16, t17, t18, t19, t20, t21, t22, t23, t24, t25, t26, t27, t28, t29, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, grad11, grad12, grad13, grad14, grad15, grad16, grad17, grad18, seen1

    out = []
    out.append(run())
    x2 = small_values((6, 12), 54, device).requires_grad_()
    x5 = small_values((6, 6, 6), 37, device).mT.contiguous().mT
    x7 = small_values((2, 6), 14, device).requires_grad_()
    x14 = distinct_values((6, 2), 41, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x19 = small_values((2, 12), 69, device).requires_grad_()
    x22 = small_values((2, 6, 12), 25, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    out.append(run())
    return out
