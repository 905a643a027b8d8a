import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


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
    layer = nn.Linear(2, 2)
    nn.utils.parametrizations.weight_norm(layer, dim=1)
    return layer


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w):
        v.mul_(2).add_(w)
        ctx.mark_dirty(v)
        return v

    @staticmethod
    def backward(ctx, grad):
        return grad * 3, None


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(2))
        self.register_buffer("state", torch.zeros((4, 2)))

    def forward(self, v):
        self.weight.data = self.weight.data * 0.5
        v = (v * self.state.flip(-1)).tanh()
        self.state.mul_(0.5).add_(v.detach())
        v = v + self.state.mean(0)
        self.state.copy_(v.detach())
        return v + self.state


def scenario(compile, device):
    x2 = small_values((4, 5), 79, device)[:1].expand(4, -1)
    layer1 = with_weights(make1(), 87, device)
    x3 = small_values((5, 4, 4), 68, device).requires_grad_()
    layer2 = with_weights(Block1(), 89, device).eval()

    def fn(x2, x3):
        t1, t2, t3 = torch.chunk(x2, 3, -1)
        t4 = layer1(t1)
        t5 = checkpoint(lambda v: v * torch.rand_like(v).tanh(), x3, use_reentrant=False)
        t6 = t4 * 2
        Custom1.apply(t6, t1)
        t7 = layer2(t2)
        return t1, t3, t4, t5, t6, t7

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t3, t4, t5, t6, t7 = f(x2, x3)
        seen1 = backpropagate(t4.transpose(0, -1), t5.transpose(0, -1), t6.transpose(0, -1))
        grad1 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad2, x3.grad = x3.grad, None
        grad3 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        seen2 = [kept.clone() for kept in layer2.state_dict().values()]
        seen3 = [x2, x3]
        return t1, t3, t4, t5, t6, t7, seen1, grad1, grad2, grad3, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((4, 5), 80, device)[:1].expand(4, -1)
    x3 = small_values((5, 4, 4), 69, device).requires_grad_()
    out.append(run())
    return out
