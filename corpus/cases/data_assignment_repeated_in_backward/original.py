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


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(33))
        self.register_buffer("state", torch.zeros((3, 33)))
        self.register_buffer("step", torch.tensor(0))

    def forward(self, v):
        self.weight.data = self.weight.data * 0.5
        with torch.no_grad():
            self.weight.add_(self.state.amax())
        v = v + self.weight
        v = (v * self.state.flip(-1)).tanh()
        self.step += 1
        v = v * self.step.clone()
        return v, self.state.clone()


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = ((F.relu(v) / 8).tan() * -1.3 + 0.3) * w
        ctx.save_for_backward(w, w)
        ctx.gain = gain
        return result, v - w

    @staticmethod
    def backward(ctx, grad, second):
        kept, other = ctx.saved_tensors
        return grad * kept, second * 2, None


def make1():
    layer = nn.Linear(3, 3)
    layer.register_forward_hook(lambda module, args, v: v.mul_(2))
    return layer


def scenario(compile, device):
    x2 = small_values((3, 33), 16, device, torch.bfloat16).repeat(2, 1).chunk(2)[-1].requires_grad_()
    layer1 = with_weights(Block1(), 11, device, torch.bfloat16)
    x3 = small_values((5, 16, 3), 88, device, torch.bfloat16).mT.contiguous().mT.requires_grad_()
    x4 = small_values((5, 16, 3), 18, device, torch.bfloat16).requires_grad_()
    layer2 = with_weights(make1(), 45, device, torch.bfloat16).eval()
    x5 = small_values((1, 5), 71, device, torch.bfloat16).requires_grad_()
    x6 = (small_values((7,), 88, device, torch.int64) % 3)
    x7 = small_values((16, 5, 7), 67, device, torch.bfloat16)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x2.permute((-2, 1))
        t2, t3 = layer1(t1)
        t4, t5 = Custom1.apply(x3, x4, 0.5)
        t6 = t4.permute((1, 0, 2))
        t7 = t5.diagonal(-2, -1, 1)
        t8 = layer2(t6)
        t7.mT.add_(x5)
        t9 = t8.index_add(2, x6, x7, alpha=2)
        return t1, t2, t3, t4, t5, t6, t9

    f = compile(fn, backend="inductor", options={"memory_planning": True})

    def run():
        t1, t2, t3, t4, t5, t6, t9 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t1, t2, t4, t5, t6, t9)
        grad1, x2.grad = x2.grad, None
        grad2 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad3, x3.grad = x3.grad, None
        grad4, x4.grad = x4.grad, None
        grad5 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        grad6, x5.grad = x5.grad, None
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = [x2, x3, x4, x5, x7]
        return t1, t2, t3, t4, t5, t6, t9, grad1, grad2, grad3, grad4, grad5, grad6, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((3, 33), 17, device, torch.bfloat16).repeat(2, 1).chunk(2)[-1].requires_grad_()
    x3 = small_values((5, 16, 3), 89, device, torch.bfloat16).mT.contiguous().mT.requires_grad_()
    x6 = (small_values((7,), 89, device, torch.int64) % 3)
    out.append(run())
    x2 = small_values((3, 33), 18, device, torch.bfloat16).requires_grad_()
    x3 = small_values((5, 16, 3), 90, device, torch.bfloat16).mT.contiguous().mT.requires_grad_()
    x6 = (small_values((7,), 90, device, torch.int64) % 3)
    out.append(run())
    return out
