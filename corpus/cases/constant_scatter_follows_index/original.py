import torch
from torch import nn

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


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
    x2 = small_values((3, 3, 2), 96, device).requires_grad_()
    x3 = (small_values((3, 3, 2), 18, device, torch.int64) % 2).mT.contiguous().mT
    x4 = (small_values((2, 3, 2), 38, device) * 4 + 1).requires_grad_()
    x5 = small_values((6, 4, 4, 3), 68, device).requires_grad_()
    x6 = (small_values((6, 4, 4, 3), 89, device, torch.bfloat16) / 4).requires_grad_()
    x7 = small_values((6, 4, 4, 3), 52, device, torch.bfloat16).requires_grad_()
    layer1 = with_weights(nn.Conv2d(4, 4, (1, 3), (1, 1), 1, bias=False), 14, device)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x2 + (torch.full(x2.shape, 2, dtype=x2.dtype, device=x2.device) * 0.5)
        t2, t3 = x2.split(2, -3)
        t4 = torch.full(t2.shape, 2.0, dtype=t2.dtype, device=t2.device).scatter(0, x3.narrow(0, 0, 1), -4) + t2
        t5 = t2 + t3 / x4 * -2
        scores = (x5 / 2).to(torch.bfloat16).permute(0, 2, 1, 3) @ x6.permute(0, 2, 1, 3).transpose(-2, -1) / 4.0
        weights = scores.softmax(-1).type_as(scores)
        t6 = weights @ x7.permute(0, 2, 1, 3)
        t7 = layer1(x5) / torch.arange(1, 5, dtype=x5.dtype, device=x5.device).view(4, 1, 1)
        t8 = (t6 / -2.0).softmax(-4)
        t9 = t6.slice_scatter(t8, -3) * 2
        return t1, t2, t4, t5, t7, t9

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t4, t5, t7, t9 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t1, t2, t4, t5, t7, t9)
        grad1, x2.grad = x2.grad, None
        grad2, x4.grad = x4.grad, None
        grad3, x5.grad = x5.grad, None
        grad4, x6.grad = x6.grad, None
        grad5, x7.grad = x7.grad, None
        grad6 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        seen1 = [x2, x5]
        return t1, t2, t4, t5, t7, t9, grad1, grad2, grad3, grad4, grad5, grad6, seen1

    out = []
    out.append(run())
    return out
