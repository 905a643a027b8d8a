import types

import torch
from torch import nn

FUZZ = {"winner": 1}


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


def backpropagate(*results, run=torch.autograd.backward, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + r.new_full((), 0.25) for r in results]
    run(results, grads, **options)
    return grads


class Tagged1(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return super().__torch_function__(func, types, args, kwargs)


def scenario(compile, device):
    x2 = (small_values((1, 2), 92, device)).as_subclass(Tagged1)
    layer1 = with_weights(nn.GRUCell(2, 3), 68, device)
    x3 = (small_values((2, 8), 79, device, torch.bfloat16)).as_subclass(Tagged1).requires_grad_()
    x4 = (small_values((8, 8, 8), 6, device, torch.int64)).as_subclass(Tagged1)
    x5 = (small_values((8, 8), 71, device, torch.int64)).as_subclass(Tagged1)

    def fn(x2, x3, x4, x5):
        x2.chunk(2, -1)[0].mT.fmod_(3)
        t1 = layer1(x2)
        t2 = torch.clone(t1, memory_format=torch.contiguous_format)
        t3 = x3.clamp(-2, 1).prod(0)
        t4 = t2.expand((5, -1))
        t5 = x4.amin(0, keepdim=True)
        t5.mT.sub_(x5)
        t6 = t5.amax(1)
        t7 = torch.triu(t6, -1)
        t8 = t7[..., -8:7:3]
        return t3, t4, t5, t7, t8

    f = compile(fn, backend="inductor")

    def run():
        t3, t4, t5, t7, t8 = f(x2, x3, x4, x5)
        backpropagate(t3, t4)
        grad1 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad2, x3.grad = x3.grad, None
        seen1 = x2
        seen2 = [x3, x4, x5]
        return t3, t4, t5, t7, t8, grad1, grad2, seen1, seen2

    out = []
    with torch.device(device):
        out.append(run())
    x2 = (small_values((1, 2), 93, device)).as_subclass(Tagged1)
    x3 = (small_values((2, 8), 80, device, torch.bfloat16).mT.contiguous().mT).as_subclass(Tagged1).requires_grad_()
    x4 = (small_values((8, 8, 8), 7, device, torch.int64)).as_subclass(Tagged1)
    with torch.device(device):
        out.append(run())
    return out
