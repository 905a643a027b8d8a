import torch
from torch import nn

FUZZ = {"winner": 2}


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
        self.weight = nn.Parameter(torch.zeros((5, 7)))
        self.fast = nn.Parameter(torch.zeros((5, 7)))

    def forward(self, v):
        if self.fast.grad is not None:
            self.fast.data.sub_(self.fast.grad, alpha=0.25)
        if self.fast.grad is not None:
            old, self.fast.grad = self.fast.grad, None
            v = v - old
        if self.fast.grad is not None:
            self.fast.grad = self.fast.grad * 0.5
        if self.fast.grad is not None:
            v = v + self.fast.grad
        self.fast.grad = v.detach() * 2
        v = v + self.weight
        return v


def scenario(compile, device):
    x2 = small_values((5, 7), 86, device, torch.float16).requires_grad_()
    x3 = small_values((5, 7, 7), 76, device, torch.float16).requires_grad_()
    x4 = small_values((35, 7), 57, device, torch.float16).requires_grad_()
    layer1 = with_weights(Block1(), 1, device, torch.float16).eval()
    x5 = small_values((2, 3), 6, device, torch.float16)
    x6 = (small_values((2, 6), 80, device, torch.int64) % 3)
    x7 = small_values((2, 6), 59, device, torch.float16).requires_grad_()
    layer2 = with_weights(nn.Linear(7, 8), 73, device, torch.float16).eval()
    torch._dynamo.config.compiled_autograd = True
    backward1 = compile(torch.autograd.backward, backend="inductor")
    torch._functorch.config.activation_memory_budget = 0.2

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = (x2.abs() + 1).reciprocal()
        with torch.no_grad():
            x3.reshape((35, 7)).lerp_(x4, 0.5)
        t2 = layer1(t1)
        torch._dynamo.graph_break()
        t3 = x3.clone(memory_format=torch.contiguous_format).as_strided((2, 3), (3, 1), 48)
        t4 = x5.scatter_reduce(-1, x6, x7, "amax", include_self=True)
        live = t2 * 2
        with torch.no_grad():
            kept = (lambda v: layer2(v).repeat_interleave(3, 0))(live)
        t5, t6 = kept + 1, live
        return t1, t2, t3, t4, t5, t6

    def entry1(*args):
        return torch.compiler.disable(fn)(*args)

    f = compile(entry1, backend="inductor")

    def run():
        t1, t2, t3, t4, t5, t6 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t1, t2, t3, t4, t6, x3, run=backward1)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad5, x7.grad = x7.grad, None
        grad6 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        seen1 = x3
        seen2 = [kept.clone() for kept in layer1.state_dict().values()]
        seen3 = [x2, x4, x5, x7]
        return t1, t2, t3, t4, t5, t6, grad1, grad2, grad3, grad4, grad5, grad6, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((5, 7), 87, device, torch.float16).requires_grad_()
    x3 = small_values((5, 7, 7), 77, device, torch.float16).requires_grad_()
    out.append(run())
    x2 = small_values((5, 7), 88, device, torch.float16).requires_grad_()
    x3 = small_values((5, 7, 7), 78, device, torch.float16).requires_grad_()
    out.append(run())
    return out
