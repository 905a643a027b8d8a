import torch


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((3, 4, 2, 33), 80, device)
    x3 = x2[-1]
    x4 = (small_values((7,), 61, device, torch.int64) % 4)
    x5 = small_values((7, 2, 3), 49, device).requires_grad_()

    def fn(x2, x3, x4, x5):
        x2.diagonal(3, -4, -1).index_add_(-3, x4, x5)
        t2 = x3 * 3
        return t2

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t2 = f(x2, x3, x4, x5)
        backpropagate(t2, x2)
        return t2

    out = []
    out.append(run())
    x2 = small_values((3, 4, 2, 33), 81, device)
    x3 = x2[-1]
    out.append(run())
    return out
