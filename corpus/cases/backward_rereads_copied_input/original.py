import torch
from torch import nn

FUZZ = {"winner": 4}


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
        self.weight = nn.Parameter(torch.zeros(6))
        self.register_buffer("state", torch.zeros((6, 33, 1, 6)))
        self.register_buffer("step", torch.tensor(0))

    def forward(self, v):
        v = v * self.state.clone()
        v = v * (self.state + self.weight)
        self.state[self.step % len(self.state)] = v.detach()[0]
        self.step += 1
        return v


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w):
        v.mul_(-1).add_(w)
        ctx.mark_dirty(v)
        return v

    @staticmethod
    def backward(ctx, grad):
        return grad * 3, None


def make1():
    layer = nn.Linear(6, 6, bias=False)
    layer.register_forward_hook(lambda module, args, v: v.mul_(2))
    layer.register_forward_pre_hook(lambda module, args: args[0] * module.weight[0])
    return layer


def scenario(compile, device):
    x2 = small_values((0, 33), 18, device).tile(2).chunk(2, -1)[-1].requires_grad_()
    x3 = (small_values((1, 33), 95, device) * 4 + 1).requires_grad_()
    x4 = small_values((6, 33, 1, 6), 92, device).requires_grad_()
    layer1 = with_weights(Block1(), 49, device)
    x5 = small_values((6, 33, 1, 6), 85, device).requires_grad_()
    x6 = (small_values((5, 31, 1, 5), 23, device, torch.int64) % 6)
    x7 = small_values((5, 31, 1, 5), 47, device).requires_grad_()
    x8 = small_values((6, 33, 1, 6), 85, device).requires_grad_()
    x9 = (small_values((6, 33, 1, 6), 79, device) * 4 + 1).requires_grad_()
    layer2 = with_weights(make1(), 19, device)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9):
        t1 = torch.detach(x2) // x3.detach()
        t2 = layer1(x4) + layer1(x5)
        t3 = x4.contiguous(memory_format=torch.channels_last)
        t4 = t3.scatter_add(0, x6, x7)
        t4[..., 1:-1:2] = x8[..., 1:-1:2]
        t5 = t4 + ((t4.addcdiv(t3, x9, value=2) * 2.0) - t4).detach()
        t6 = t2 * 2
        Custom1.apply(t6, t5)
        t7 = layer2(x5)
        t8 = t6[..., -6:-1]
        return t1, t4, t6, t7, t8

    entry1 = lambda *args: fn(*args)
    f = compile(entry1, backend="inductor", options={"max_autotune": True, "epilogue_fusion": False})

    def run():
        t1, t4, t6, t7, t8 = f(x2, x3, x4, x5, x6, x7, x8, x9)
        backpropagate(t4, t6, t7, t8)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad5, x5.grad = x5.grad, None
        grad6, x7.grad = x7.grad, None
        grad7, x8.grad = x8.grad, None
        grad8, x9.grad = x9.grad, None
        grad9 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = [x2, x4, x5, x7, x8]
        return t1, t4, t6, t7, t8, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((0, 33), 19, device).tile(2).chunk(2, -1)[-1].requires_grad_()
    x4 = small_values((6, 33, 1, 6), 93, device).requires_grad_()
    out.append(run())
    x2 = small_values((0, 33), 20, device).tile(2).chunk(2, -1)[-1].requires_grad_()
    x4 = small_values((6, 33, 1, 6), 94, device).requires_grad_()
    out.append(run())
    return out
