import torch
from torch import nn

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


def backpropagate(*results, run=torch.autograd.backward, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + r.new_full((), 0.25) for r in results]
    run(results, grads, **options)
    return grads


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros((5, 67, 1)))
        self.fast = nn.Parameter(torch.zeros((5, 67, 1)))

    def forward(self, v):
        if self.fast.grad is not None:
            self.fast.grad /= 2
        (self.fast * v.detach()).sum().backward()
        v = v + self.fast
        del self.fast.grad
        self.weight.requires_grad_(False)
        v = v + self.weight
        self.weight.requires_grad_(True)
        v = v + self.weight
        return v


def scenario(compile, device):
    x2 = small_values((67, 2, 3, 9), 48, device, torch.int32).contiguous(memory_format=torch.channels_last)
    x3 = small_values((5, 67, 1), 14, device, torch.float64).requires_grad_()
    layer1 = with_weights(Block1(), 65, device, torch.float64)
    torch._dynamo.config.compiled_autograd = True
    backward1 = compile(torch.autograd.backward, backend="inductor")
    torch._functorch.config.activation_memory_budget = 0.8

    def fn(x2, x3):
        t1 = 2 + x2
        t2 = layer1(x3)
        t2.tensor_split([1], 1)[1].diagonal(-1, -2, 2).add_(2.0)
        t2[..., -1] = -0.5
        return t1, t2

    f = compile(fn, backend="inductor", options={"memory_planning": True})

    def run():
        t1, t2 = f(x2, x3)
        backpropagate(t2, run=backward1)
        grad1, x3.grad = x3.grad, None
        grad2 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = [x2, x3]
        return t1, t2, grad1, grad2, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((67, 2, 3, 9), 49, device, torch.int32).contiguous(memory_format=torch.channels_last)
    x3 = small_values((5, 67, 1), 15, device, torch.float64).requires_grad_()
    out.append(run())
    x2 = small_values((67, 2, 3, 9), 50, device, torch.int32).contiguous(memory_format=torch.channels_last)
    x3 = small_values((5, 67, 1), 16, device, torch.float64).requires_grad_()
    out.append(run())
    return out
