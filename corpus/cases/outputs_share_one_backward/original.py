import torch
from torch import nn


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


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros((1, 3, 12)))
        self.fast = nn.Parameter(torch.zeros((1, 3, 12)))

    def forward(self, v):
        if self.fast.grad is not None:
            v = v + self.fast.grad
        v = v + (self.fast.grad is None) + sum(w.grad is not None for w in self.parameters())
        (self.fast.grad,) = torch.autograd.grad((self.fast.square() * v.detach()).sum(), self.fast)
        v = v + self.weight
        return v


def scenario(compile, device):
    x2 = small_values((12, 12, 3), 68, device, torch.float64)
    x3 = (small_values((12, 1, 12), 70, device, torch.int64) % 3)
    x4 = small_values((12, 1, 12), 18, device, torch.float64).requires_grad_()
    layer1 = with_weights(Block1(), 1, device, torch.float64)

    def fn(x2, x3, x4):
        t1 = x2.mT
        t2 = t1.scatter_reduce(1, x3, x4, "sum", include_self=True)
        t3 = x4.expand((-1, 3, -1))
        t4 = torch.unsqueeze(t1, -2)
        t5 = t2.narrow(0, 6, 1)
        t6 = layer1(t5)
        return t2, t3, t4, t6

    entry1 = torch.enable_grad()(fn)
    f = compile(entry1, backend="aot_eager_decomp_partition")

    def run():
        t2, t3, t4, t6 = f(x2, x3, x4)
        seen1 = backpropagate(t2, t3, t6)
        grad1, x4.grad = x4.grad, None
        grad2 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        seen2 = [kept.clone() for kept in layer1.state_dict().values()]
        seen3 = [x2, x4]
        return t2, t3, t4, t6, seen1, grad1, grad2, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((12, 12, 3), 69, device, torch.float64)
    out.append(run())
    return out
