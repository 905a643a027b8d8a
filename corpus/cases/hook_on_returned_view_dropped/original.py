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
    x2 = small_values((3, 3, 8), 76, device)
    x3 = (small_values((4, 3, 2), 62, device, torch.int64) % 3)
    x4 = small_values((4, 3, 2), 77, device)
    x5 = small_values((2, 33), 91, device).requires_grad_()
    x6 = small_values((2, 33), 22, device).requires_grad_()
    x7 = small_values((), 54, device)

    def fn(x2, x3, x4, x5, x6, x7):
        x2[..., -3:-1].scatter_reduce_(0, x3, x4, "sum", include_self=False)
        t1, t2, t3 = x2.split([1, 1, 1], -3)
        hooked = x5.view_as(x5)
        hooked.register_hook(lambda grad: grad * x6.detach())
        t4 = hooked[1:]
        t5 = t2.tril(-1)
        t3[..., -10:4].copy_(x7)
        t5[:, -3].sub_(-1.5)
        return t1, t2, t4, t5

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t4, t5 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t4.sum())
        grad1, x5.grad = x5.grad, None
        grad2, x6.grad = x6.grad, None
        seen1 = x2
        seen2 = [x4, x5, x6, x7]
        return t1, t2, t4, t5, grad1, grad2, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((3, 3, 8), 77, device)
    x3 = (small_values((4, 3, 2), 63, device, torch.int64) % 3)
    x5 = small_values((2, 33), 92, device).requires_grad_()
    out.append(run())
    return out
