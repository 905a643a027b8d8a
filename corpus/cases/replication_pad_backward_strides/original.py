import math

import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed), device="cpu")
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, kind=torch.clone, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = distinct_values((5, 5, 5), 12, device)[:1].expand(5, -1, -1).requires_grad_()
    x3 = small_values((8,), 70, device, torch.int64)
    x4 = small_values((8,), 71, device, torch.int64)
    x5 = distinct_values((5, 10, 5), 90, device).requires_grad_()
    x6 = small_values((0, 12), 15, device).requires_grad_()
    x7 = (small_values((), 33, device).abs() + 1.5).requires_grad_()
    layer1 = with_weights(nn.ReplicationPad2d((1, 2, 3, 4)), 74, device)
    x8 = distinct_values((3, 4, 5, 6), 93, device).requires_grad_()
    x9 = (small_values((), 69, device, torch.float64).abs() + 1.5).requires_grad_()
    x10 = torch.tensor([0], dtype=torch.int64, device=device).reshape((1,))
    x11 = small_values((), 13, device, torch.float64).requires_grad_()
    x12 = small_values((1, 4), 39, device)[:1].expand(1, -1)
    x13 = torch.tensor([-9, -9, 2, -2, -4], dtype=torch.int64, device=device).reshape((5,))
    x14 = torch.tensor([0], dtype=torch.int64, device=device).reshape(())
    x15 = small_values((), 26, device).requires_grad_()
    x16 = small_values((4,), 56, device).requires_grad_()
    layer2 = with_weights(nn.ReplicationPad2d((1, 2, 3, 4)), 16, device).eval()
    x17 = distinct_values((3, 4, 5, 6), 77, device).contiguous(memory_format=torch.channels_last).requires_grad_()
    x18 = distinct_values((3, 5), 24, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18):
        t1, t2, t3 = torch.split_with_sizes(x2, (1, 3, 1))
        t4 = x3.minimum(x4)
        t5 = torch.log_softmax(x5, 2)
        t6 = torch.logical_xor(x6, x7)
        t7 = x6[..., :-10]
        t8 = layer1(x8)
        t9 = torch.index_reduce(x9, 0, x10, x11, 'amax', include_self=False)
        x12.flatten(-2).mul_(0.5)
        t10 = x12[..., :]
        t11 = torch.bitwise_or(x13, x14)
        t12 = F.pad(t11, (-1, 2), value=-3)
        t13 = t5.mT
        t14 = torch.signbit(t10)
        t15 = torch.ravel(x15)
        t16 = (x16.abs() + 0.5).lgamma()
        t17 = layer2(x17)
        t18 = torch.diag(x18, 2)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t12, t13, t14, t15, t16, t17, t18

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t12, t13, t14, t15, t16, t17, t18 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18)
        backpropagate(t1, t2, t3, t5, t7, t8, t9, t13, t15, t16, t17, t18)
        grad1, x2.grad = x2.grad, None
        grad2, x5.grad = x5.grad, None
        grad3, x6.grad = x6.grad, None
        grad4, x7.grad = x7.grad, None
        grad5 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad6, x8.grad = x8.grad, None
        grad7, x9.grad = x9.grad, None
        grad8, x11.grad = x11.grad, None
        grad9, x15.grad = x15.grad, None
        grad10, x16.grad = x16.grad, None
        grad11 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        grad12, x17.grad = x17.grad, None
        grad13, x18.grad = x18.grad, None
        seen1 = x12
        seen2 = [x3, x4, x6, x11, x15, x16]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t12, t13, t14, t15, t16, t17, t18, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, grad11, grad12, grad13, seen1, seen2

    out = []
    out.append(run())
    x3 = small_values((8,), 71, device, torch.int64)
    x6 = small_values((0, 12), 16, device).requires_grad_()
    x12 = small_values((1, 4), 40, device)[:1].expand(1, -1)
    x16 = small_values((4,), 57, device).requires_grad_()
    out.append(run())
    x3 = small_values((8,), 72, device, torch.int64)
    x6 = small_values((0, 12), 17, device).requires_grad_()
    x12 = small_values((1, 4), 41, device)[:1].expand(1, -1)
    x16 = small_values((4,), 58, device).requires_grad_()
    out.append(run())
    return out
