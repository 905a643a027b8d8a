import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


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


def scenario(compile, device):
    x2 = small_values((7, 67), 95, device, torch.bfloat16)
    x3 = small_values((3, 2, 7, 16), 2, device, torch.bfloat16).requires_grad_()
    x4 = (small_values((3, 2, 7, 16), 77, device, torch.bfloat16) / 4).requires_grad_()
    x5 = small_values((3, 2, 7, 16), 90, device, torch.bfloat16).requires_grad_()
    x6 = small_values((7, 67), 92, device, torch.int64).tile(2).chunk(2, -1)[-1]
    x7 = small_values((7,), 26, device, torch.bfloat16)
    x8 = small_values((67,), 90, device, torch.bfloat16).requires_grad_()
    x9 = (small_values((3, 2, 7, 16), 24, device, torch.bfloat16) / 4).requires_grad_()
    x10 = small_values((3, 2, 7, 16), 72, device, torch.bfloat16).requires_grad_()
    x11 = small_values((2, 3, 2, 16), 29, device, torch.bfloat16).requires_grad_()
    layer1 = with_weights(nn.Conv2d(3, 4, (3, 3), (2, 2), 1), 57, device, torch.bfloat16)
    x12 = small_values((7, 67), 66, device, torch.bfloat16).requires_grad_()
    x13 = small_values((3, 7, 1, 67), 95, device)
    x14 = (small_values((14, 1, 3, 1), 75, device) / 2).requires_grad_()
    x15 = (small_values((14,), 17, device) + 0.0625)
    x16 = small_values((1, 4), 75, device, torch.bfloat16).requires_grad_()
    x17 = small_values((2, 7, 1, 4), 24, device, torch.bfloat16).requires_grad_()
    x18 = small_values((3, 67, 16), 57, device, torch.bfloat16).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18):
        t1 = torch.full(x2.shape, True, device=x2.device).cumsum(-1)
        x2[1:] = x2[:-1] + 1
        scores = (x3 / 2) @ x4.transpose(-2, -1) * 0.25
        weights = F.dropout(scores.softmax(-2).type_as(scores), 0.0)
        t2 = weights @ x5
        t3 = t1.minimum(x6)
        t4 = torch.addmv(x7, x2, x8, alpha=2.0)
        scores = (x3 / 2).permute(0, 2, 1, 3) @ x9.permute(0, 2, 1, 3).transpose(-2, -1) / 3.0
        weights = scores.softmax(-1).type_as(scores)
        t5 = weights @ x10.permute(0, 2, 1, 3)
        shifted = (x11 - x11.amax(1, keepdim=True)).exp()
        t6 = shifted / shifted.sum(1, keepdim=True)
        t7 = layer1(t6) / torch.arange(1, 5, dtype=t6.dtype, device=t6.device).view(4, 1, 1)
        t8 = torch.bmm(x2[:, None], x12[:, :, None])
        t9 = t8.permute([1, 2, 0]).permute([2, 0, 1]) + 1
        t10 = t3.expand(1, *t3.shape) * 2
        t11 = F.conv2d(x13, x14, x15, stride=(2, 2), padding=(2, 0), dilation=(1, 2), groups=7)
        t12 = x17 + t9 @ x16
        t13 = (torch.ones((), dtype=t2.dtype, device=t2.device) * t2) + 1
        t14, t15 = torch.std(x18, -1, correction=0), x18.var(-1)
        parts = torch.split((t15 * 2), [1, 1, 1], -2)
        t16, t17 = torch.cat(parts, 0), parts[0] + 1
        return t4, t5, t6, t7, t10, t11, t12, t13, t14, t16, t17

    f = compile(fn, backend="inductor")

    def run():
        t4, t5, t6, t7, t10, t11, t12, t13, t14, t16, t17 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18)
        backpropagate(t4, t5, t6, t7, t11, t12, t13, t14, t16, t17)
        grad1, x3.grad = x3.grad, None
        grad2, x4.grad = x4.grad, None
        grad3, x5.grad = x5.grad, None
        grad4, x8.grad = x8.grad, None
        grad5, x9.grad = x9.grad, None
        grad6, x10.grad = x10.grad, None
        grad7, x11.grad = x11.grad, None
        grad8 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad9, x12.grad = x12.grad, None
        grad10, x14.grad = x14.grad, None
        grad11, x16.grad = x16.grad, None
        grad12, x17.grad = x17.grad, None
        grad13, x18.grad = x18.grad, None
        seen1 = x2
        seen2 = [x3, x6, x7, x8, x11, x12, x13, x16, x17, x18]
        return t4, t5, t6, t7, t10, t11, t12, t13, t14, t16, t17, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, grad11, grad12, grad13, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((7, 67), 96, device, torch.bfloat16)
    x3 = small_values((3, 2, 7, 16), 3, device, torch.bfloat16).requires_grad_()
    x11 = small_values((2, 3, 2, 16), 30, device, torch.bfloat16).requires_grad_()
    x13 = small_values((3, 7, 1, 67), 96, device)
    x18 = small_values((3, 67, 16), 58, device, torch.bfloat16).requires_grad_()
    out.append(run())
    x2 = small_values((7, 67), 97, device, torch.bfloat16)
    x3 = small_values((3, 2, 7, 16), 4, device, torch.bfloat16).requires_grad_()
    x11 = small_values((2, 3, 2, 16), 31, device, torch.bfloat16).requires_grad_()
    x13 = small_values((3, 7, 1, 67), 97, device)
    x18 = small_values((3, 67, 16), 59, device, torch.bfloat16).requires_grad_()
    out.append(run())
    return out
