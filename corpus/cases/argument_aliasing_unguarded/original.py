import torch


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
    x2 = small_values((5, 9, 5), 80, device).requires_grad_()
    x3 = (small_values((1, 9, 5), 38, device, torch.int64) % 5)
    x4 = small_values((1, 9, 5), 21, device).requires_grad_()
    x5 = small_values((2, 130), 77, device, torch.int32)
    x6 = x5[:-1].clone()

    def fn(x2, x3, x4, x5, x6):
        t1 = x2.scatter_reduce(0, x3, x4, "sum", include_self=True)
        x5.logical_not_()
        t2 = x6 + x5.sum()
        x6.copy_(t2)
        t3 = x5 * 3
        return t1, t2, t3

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3 = f(x2, x3, x4, x5, x6)
        backpropagate(t1.transpose(0, -1))
        grad1, x2.grad = x2.grad, None
        grad2, x4.grad = x4.grad, None
        seen1 = x5
        seen2 = [x2, x4, x6]
        return t1, t2, t3, grad1, grad2, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((5, 9, 5), 81, device).requires_grad_()
    x5 = small_values((2, 130), 78, device, torch.int32)
    x6 = x5[1:]
    out.append(run())
    return out
