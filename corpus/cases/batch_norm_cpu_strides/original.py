import torch
from torch import nn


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


def backpropagate(*results, run=torch.autograd.backward, kind=torch.as_tensor, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


class Tagged1(torch.Tensor):
    pass


def make1():
    layer = nn.Linear(5, 5)
    nn.utils.parametrizations.weight_norm(layer, dim=None)
    return layer


def scenario(compile, device):
    x2 = (small_values((9, 9, 5), 11, device).mT.contiguous().mT).as_subclass(Tagged1).requires_grad_()
    layer1 = with_weights(nn.BatchNorm1d(9, eps=0.25, affine=False), 66, device)
    layer2 = with_weights(make1(), 90, device).eval()
    x3 = (small_values((135, 3), 34, device)).as_subclass(Tagged1)
    torch._functorch.config.activation_memory_budget = 0.5

    def fn(x2, x3):
        t1 = layer1(x2)
        t1.flatten().fill_(-3.0)
        t2 = layer2(x2)
        t2.reshape((135, 3)).copy_(x3)
        t1.flatten()[-208] = -1
        t3 = x3.flatten()
        return t1, t2, t3

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3 = f(x2, x3)
        backpropagate(t1, t2)
        seen1 = [leaf.grad.clone() for leaf in [x2] if leaf.grad is not None]
        seen2 = [leaf.grad.clone() for leaf in layer1.parameters() if leaf.grad is not None]
        seen3 = [leaf.grad.clone() for leaf in layer2.parameters() if leaf.grad is not None]
        seen4 = [kept.clone() for kept in layer1.state_dict().values()]
        seen5 = [x2, x3]
        return t1, t2, t3, seen1, seen2, seen3, seen4, seen5

    out = []
    out.append(run())
    x2 = (small_values((9, 9, 5), 12, device).mT.contiguous().mT).as_subclass(Tagged1).requires_grad_()
    out.append(run())
    return out
