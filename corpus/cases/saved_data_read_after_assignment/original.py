import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 5}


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


@torch.compiler.allow_in_graph
def marked1(v, w, gain):
    result = torch.func.grad(lambda v: v.cumsum(1).sum())(F.leaky_relu(v, 2.0)) * w * gain
    return result


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros((6, 6, 9)))
        self.fast = nn.Parameter(torch.zeros((6, 6, 9)))

    def forward(self, v):
        self.zero_grad()
        (self.fast * v.detach()).mean().backward()
        if self.fast.grad is not None:
            self.fast.grad.data.neg_()
        v = v + self.weight
        return v


def scenario(compile, device):
    x2 = small_values((6, 9, 9), 50, device, torch.bfloat16)
    x3 = small_values((5, 9, 6), 43, device, torch.bfloat16).requires_grad_()
    x4 = small_values((5, 9, 6), 36, device, torch.bfloat16)
    x5 = (small_values((3, 4), 61, device, torch.int64) % 9)
    x6 = small_values((3, 6), 6, device, torch.bfloat16).requires_grad_()
    x7 = small_values((6, 6, 9), 74, device, torch.bfloat16).requires_grad_()
    layer1 = with_weights(Block1(), 61, device, torch.bfloat16).eval()
    torch._functorch.config.activation_memory_budget = 0.5

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x2[:4]
        live = x3 * 2
        with torch.set_grad_enabled(False):
            kept = (lambda v: (v.roll((-2, 2), (-2, -1)) * 0.25))(x3)
        t2 = kept.sum() * live
        t3 = x3[..., -8:]
        view = x4[0]
        x4.unsqueeze_(0).squeeze_(0)
        x4.set_(x4 * 2)
        x4.add_(1)
        early = x4.clone()
        t4, t5, t6 = x4 + 1, early, view * 2
        t7 = (t4.abs() + 1).sqrt()
        t8 = F.embedding_bag(x5, t6, mode="mean")
        t9 = marked1(t8, x6 + 1, 2)
        t10 = x6.reshape((3, -1))
        own = x7 * 2
        view = own.view_as(own)
        own.unsqueeze_(-1)
        early = own * 3
        own[-1] = 3
        t11, t12, t13 = own + 1, early, view * 2
        t14 = t11.reshape((-1, 3))
        t15 = layer1(t13)
        return t1, t2, t3, t5, t6, t7, t9, t10, t12, t14, t15

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t3, t5, t6, t7, t9, t10, t12, t14, t15 = f(x2, x3, x4, x5, x6, x7)
        seen1 = backpropagate(t2.sum(), t3.sum(), t9.sum(), t10.sum(), t12.sum(), t14.sum(), t15.sum())
        grad1, x3.grad = x3.grad, None
        grad2, x6.grad = x6.grad, None
        grad3, x7.grad = x7.grad, None
        grad4 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        seen2 = x4
        seen3 = [kept.clone() for kept in layer1.state_dict().values()]
        seen4 = [x2, x3, x6, x7]
        return t1, t2, t3, t5, t6, t7, t9, t10, t12, t14, t15, seen1, grad1, grad2, grad3, grad4, seen2, seen3, seen4

    out = []
    out.append(run())
    x2 = small_values((6, 9, 9), 51, device, torch.bfloat16)
    x3 = small_values((5, 9, 6), 44, device, torch.bfloat16).requires_grad_()
    x4 = small_values((5, 9, 6), 36, device, torch.bfloat16)
    x7 = small_values((6, 6, 9), 75, device, torch.bfloat16).requires_grad_()
    out.append(run())
    return out
