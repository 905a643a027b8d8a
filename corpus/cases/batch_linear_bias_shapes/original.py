import torch
import torch.nn.functional as F

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((2, 3), 32, device)
    x3 = small_values((3, 3), 57, device).requires_grad_()
    x4 = small_values((3,), 55, device).requires_grad_()
    x5 = small_values((2, 3), 39, device).requires_grad_()
    x6 = small_values((3, 3), 69, device).requires_grad_()
    x7 = small_values((3,), 97, device)
    x8 = small_values((3, 3), 79, device).requires_grad_()
    x9 = small_values((3,), 81, device).requires_grad_()
    x10 = small_values((3, 3), 14, device)
    x11 = small_values((3,), 48, device).requires_grad_()
    x12 = small_values((3, 3), 65, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12):
        t1 = torch.stack([F.linear(x2, x3, x4), F.linear(x5, x6, x7), F.linear(x2, x8, x9), F.linear(x5, x10, x11), F.linear(x5, x12, x2)])
        return t1

    f = compile(fn, backend="inductor", options={"pre_grad_fusion_options": {"batch_linear": {}, "batch_linear_lhs": {}, "batch_layernorm": {}, "batch_relu": {}}})

    def run():
        t1 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12)
        backpropagate(t1)
        grad7, x11.grad = x11.grad, None
        grad9, x2.grad = x2.grad, None
        return grad7, grad9

    out = []
    out.append(run())
    return out
