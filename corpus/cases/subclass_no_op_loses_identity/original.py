import types

import torch
from torch import nn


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


def backpropagate(*results, run=torch.autograd.backward, kind=torch.as_tensor, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


class Tagged1(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return super().__torch_function__(func, types, args, kwargs)


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1))
        self.register_buffer("state", torch.zeros((1,)))

    def forward(self, v):
        with torch.no_grad():
            self.weight.add_(self.state.amax())
        v = v + self.weight
        self.state.copy_(self.state.roll(1, -1))
        return v, self.state[:1]


class Watching1(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return func(*args, **(kwargs or {}))


def scenario(compile, device):
    x2 = (small_values((4,), 15, device).repeat_interleave(2, -1)[..., ::2]).as_subclass(Tagged1)
    x3 = ((small_values((2, 1), 10, device, torch.int64) % 4)).as_subclass(Tagged1)
    x4 = (small_values((2, 1), 56, device)).as_subclass(Tagged1).requires_grad_()
    x5 = (small_values((), 35, device)).as_subclass(Tagged1).requires_grad_()
    x6 = (small_values((1, 1), 91, device)).as_subclass(Tagged1).requires_grad_()
    layer1 = with_weights(Block1(), 2, device)

    def fn(x2, x3, x4, x5, x6):
        x2.unsqueeze(-1).scatter_reduce_(-2, x3, x4, "sum", include_self=True)
        t1 = torch.clone(x2).unsqueeze_(0).squeeze_()
        t2 = torch.addmm(x5, x4, x6, alpha=-3.0).relu()
        t3 = x4.contiguous()
        t4 = t1.sum(-1, keepdim=True)
        t5, t6 = layer1(t4)
        return t2, t3, t4, t5, t6

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t2, t3, t4, t5, t6 = f(x2, x3, x4, x5, x6)
        backpropagate(t2.transpose(0, -1), t3.transpose(0, -1), t4.transpose(0, -1), t5.transpose(0, -1), x2.transpose(0, -1))
        grad1, x4.grad = x4.grad, None
        grad2, x5.grad = x5.grad, None
        grad3, x6.grad = x6.grad, None
        grad4 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        seen1 = x2
        seen2 = [kept.clone() for kept in layer1.state_dict().values()]
        seen3 = [x4, x5, x6]
        return t2, t3, t4, t5, t6, grad1, grad2, grad3, grad4, seen1, seen2, seen3

    out = []
    with Watching1():
        out.append(run())
    x2 = (small_values((4,), 16, device).repeat_interleave(2, -1)[..., ::2]).as_subclass(Tagged1)
    with Watching1():
        out.append(run())
    return out
