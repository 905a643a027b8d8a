import torch
import torch.nn.functional as F

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((67, 6), 60, device, torch.int64).repeat(2, 1).chunk(2)[-1]
    x3 = x2[:-1]
    x4 = small_values((3, 134), 49, device, torch.int64)
    x5 = small_values((16, 6, 2), 78, device).requires_grad_()
    x6 = (small_values((16, 6, 6), 89, device, torch.int64) % 2)
    x7 = small_values((16, 6, 6), 27, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x3 + x2.sum()
        x2[None][:, -67:-41].add_(x2[None][:, -67:-41].flip(1))
        t2 = x3 * t1
        x2.reshape((3, 134)).copy_(x4.double() - 1)
        t3 = torch.transpose(x5, 1, 2)
        with torch.no_grad():
            t4 = F.softplus(F.silu(t3), beta=0.5) + 1
        t4.scatter_add_(1, x6, x7)
        return t2, t4

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t2, t4 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t4, retain_graph=True)
        seen1 = backpropagate(t4)
        grad1, x5.grad = x5.grad, None
        grad2, x7.grad = x7.grad, None
        seen2 = x2
        seen3 = [x3, x4, x5, x7]
        return t2, t4, seen1, grad1, grad2, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((67, 6), 61, device, torch.int64)
    x3 = x2[1:]
    x5 = small_values((16, 6, 2), 79, device).requires_grad_()
    out.append(run())
    return out
