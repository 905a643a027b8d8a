import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 3}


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
        self.weight = nn.Parameter(torch.zeros((33, 2, 9)))
        self.fast = nn.Parameter(torch.zeros((33, 2, 9)))

    def forward(self, v):
        del self.fast.grad
        self.weight.requires_grad_(False)
        v = v + self.weight
        self.weight.requires_grad_(True)
        if self.fast.grad is not None:
            v = v + self.fast.grad
        self.fast.grad = torch.ones_like(self.fast)
        if self.fast.grad is not None:
            old, self.fast.grad = self.fast.grad, None
            v = v - old
        v = v + self.weight
        return v


class Block2(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros((9, 33, 2)))
        self.fast = nn.Parameter(torch.zeros((9, 33, 2)))

    def forward(self, v):
        self.weight.requires_grad = False
        v = v - self.weight
        self.weight.requires_grad = True
        self.fast.grad = v.detach().clone()
        if self.fast.grad is not None:
            self.fast.grad /= 2
        v = v + self.weight
        return v


@torch.compiler.allow_in_graph
def marked1(v, w, gain):
    w.mul_(2)
    result = F.relu(v) + w * gain
    return result


def scenario(compile, device):
    x2 = small_values((2, 2, 33), 4, device, torch.int64)
    x3 = small_values((2, 2, 33), 79, device, torch.int64)
    layer1 = with_weights(Block1(), 94, device)
    x4 = small_values((33, 2, 9), 57, device).requires_grad_()
    layer2 = with_weights(Block2(), 28, device)
    layer3 = with_weights(nn.Linear(2, 4), 45, device).eval()
    x5 = small_values((7, 4), 11, device).requires_grad_()
    layer4 = with_weights(nn.Embedding(7, 4, max_norm=0.7), 95, device)

    def fn(x2, x3, x4, x5):
        t1 = x2.logical_and(x3)
        t2 = layer1(x4)
        t3 = torch.vmap(lambda v: v.cumsum(1).square(), -1)(t2)
        t4 = layer2(t3)
        live = t4 * 2
        with torch.inference_mode():
            kept = (lambda v: layer3(v[-1]))(live)
        t5, t6 = kept.clone(), live * 2
        t7, t8 = t5.split([26, 7], -2)
        t9 = marked1(t8, x5 + 1, 0.5)
        t10 = x2.diagonal(-1, -2, -3)
        t11 = layer4(t10.long() % 7)
        return t1, t6, t7, t9, t10, t11

    f = compile(fn, backend="inductor")

    def run():
        t1, t6, t7, t9, t10, t11 = f(x2, x3, x4, x5)
        backpropagate(t6, t9, t11)
        seen1 = [leaf.grad.clone() for leaf in layer1.parameters() if leaf.grad is not None]
        seen2 = [leaf.grad.clone() for leaf in [x4] if leaf.grad is not None]
        seen3 = [leaf.grad.clone() for leaf in layer2.parameters() if leaf.grad is not None]
        seen4 = [leaf.grad.clone() for leaf in layer3.parameters() if leaf.grad is not None]
        seen5 = [leaf.grad.clone() for leaf in [x5] if leaf.grad is not None]
        seen6 = [leaf.grad.clone() for leaf in layer4.parameters() if leaf.grad is not None]
        seen7 = [kept.clone() for kept in layer1.state_dict().values()]
        seen8 = [kept.clone() for kept in layer2.state_dict().values()]
        seen9 = [kept.clone() for kept in layer4.state_dict().values()]
        seen10 = [x2, x3, x4, x5]
        return t1, t6, t7, t9, t10, t11, seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, seen9, seen10

    out = []
    out.append(run())
    x2 = small_values((2, 2, 33), 5, device, torch.int64)
    x4 = small_values((33, 2, 9), 58, device).requires_grad_()
    out.append(run())
    return out
