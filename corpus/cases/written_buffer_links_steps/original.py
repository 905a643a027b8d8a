import torch

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + r.new_full((), 0.25) for r in results]
    run(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((7, 7, 12), 13, device)
    x3 = x2[:-1].clone()
    x4 = small_values((6, 7, 12), 10, device)
    x5 = small_values((6, 2, 12), 15, device).requires_grad_()
    x6 = small_values((6, 7, 12), 93, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6):
        t1 = x2[:-1]
        x3.expand_as(x3 + x4).narrow(1, -3, 2)[..., :9] = x5[..., :9]
        t2 = t1 * x6
        return t2

    f = compile(fn, backend="inductor")

    def run():
        t2 = f(x2, x3, x4, x5, x6)
        backpropagate(t2)
        return t2

    out = []
    out.append(run())
    x2 = small_values((7, 7, 12), 14, device)
    out.append(run())
    return out
