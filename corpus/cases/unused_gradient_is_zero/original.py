import copy

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 0}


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


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


def make1():
    layer = nn.Linear(17, 17)
    layer = nn.Sequential(layer, nn.Tanh(), layer)
    return layer


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.detach()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


def scenario(compile, device):
    x2 = small_values((67, 4), 46, device).requires_grad_()
    layer1 = with_weights(nn.Linear(4, 4), 13, device)
    layer2 = with_weights(make1(), 43, device)
    x3 = small_values((67, 17), 18, device).requires_grad_()
    layer3 = with_weights(nn.Conv1d(4, 3, (3,), (2,), 1, padding_mode="replicate"), 9, device)
    x4 = small_values((4, 3, 9), 51, device, torch.int64).gt(0)
    x5 = small_values((4, 4, 17), 47, device).requires_grad_()
    x6 = (small_values((6,), 69, device, torch.int64) * 5 % 67)
    x7 = small_values((), 79, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7):
        with torch.autocast(x2.device.type, torch.bfloat16):
            t1 = torch.vmap(lambda v: F.gelu(F.normalize(v, 3, -1, eps=4.0), approximate="tanh"), 1, -1)(layer1(x2)).float()
        t2 = layer2(x3)
        t3 = x2[..., None]
        torch._dynamo.graph_break()
        t4 = Custom1.apply(t3, 0.5)
        t5 = t3 * 2
        t5.register_hook(lambda grad: grad * 3)
        with torch.no_grad():
            t6 = (t1 * 0.25) + 1
        t7 = checkpoint(lambda v: layer3(v).masked_fill(x4, -3.0), x5, use_reentrant=False)
        t8 = t2.to(t2.dtype, copy=True)
        t2[..., -2].index_put_([x6], x7, accumulate=True)
        return t2, t4, t5, t6, t7, t8

    f = compile(fn, backend="inductor")

    def run():
        t2, t4, t5, t6, t7, t8 = f(x2, x3, x4, x5, x6, x7)
        seen1 = backpropagate(t2, t4, t5, t7, t8)
        grad1, x2.grad = x2.grad, None
        grad2 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad3 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        grad4, x3.grad = x3.grad, None
        grad5 = [weight.grad for weight in layer3.parameters()]
        layer3.zero_grad()
        grad6, x5.grad = x5.grad, None
        grad7, x7.grad = x7.grad, None
        seen2 = [x2, x3, x4, x5, x7]
        return t2, t4, t5, t6, t7, t8, seen1, grad1, grad2, grad3, grad4, grad5, grad6, grad7, seen2

    out = []
    out.append(run())
    x2 = small_values((67, 4), 47, device).requires_grad_()
    x3 = small_values((67, 17), 19, device).requires_grad_()
    x5 = small_values((4, 4, 17), 48, device).requires_grad_()
    out.append(run())
    return out
