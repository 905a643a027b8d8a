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


@torch.compiler.nested_compile_region
def region1(v, w, gain):
    return v.cumsum(-2, dtype=torch.bfloat16) + w * gain


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1))
        self.register_buffer("state", torch.zeros((2, 1)))
        self.register_buffer("step", torch.tensor(0))

    def forward(self, v):
        v = v * (self.state + self.weight)
        self.state[self.step % len(self.state)] = v.detach()[0]
        self.step += 1
        v = v * self.weight
        self.state[1:] = self.state[:-1].clone()
        return v + self.state


def scenario(compile, device):
    x2 = small_values((2, 1), 44, device).repeat_interleave(2, 0)[1::2]
    x3 = small_values((2, 1), 28, device).requires_grad_()
    x4 = small_values((2, 1), 3, device)
    layer1 = with_weights(nn.Sequential(nn.Linear(1, 6), nn.LeakyReLU(0.25), nn.Linear(6, 1)), 83, device)
    x5 = small_values((2, 1), 20, device)
    layer2 = with_weights(Block1(), 82, device).eval()

    def fn(x2, x3, x4, x5):
        x2.mT.reshape((2, 1)).fill_(-3.0)
        t1 = x2.isclose(x3, rtol=0, atol=1.1)
        view = x4.data
        other = x3.detach() + 1
        early = view + 1
        x4.swapaxes_(-1, 0)
        x4.set_(other)
        x4.mul_(2)
        t2, t3, t4 = x4 + 1, early, view * 2
        t5 = layer1(t3)
        torch._dynamo.graph_break()
        t6 = region1(t5, t5, 2) + region1(t5, x5, 3)
        t7 = layer2(t3)
        return t1, t2, t3, t4, t6, t7

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3, t4, t6, t7 = f(x2, x3, x4, x5)
        seen1 = backpropagate(t6.transpose(0, -1), t7.transpose(0, -1))
        grad1, x3.grad = x3.grad, None
        grad2 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad3 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        seen2 = x2
        seen3 = x4
        seen4 = [kept.clone() for kept in layer2.state_dict().values()]
        seen5 = [x3, x5]
        return t1, t2, t3, t4, t6, t7, seen1, grad1, grad2, grad3, seen2, seen3, seen4, seen5

    out = []
    out.append(run())
    x2 = small_values((2, 1), 45, device).repeat_interleave(2, 0)[1::2]
    x4 = small_values((2, 1), 3, device)
    out.append(run())
    return out
