import torch

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, kind=torch.as_tensor, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((2, 1031), 55, device).requires_grad_()

    def fn(x2):
        t1 = x2.permute((0, 1))
        torch._dynamo.graph_break()
        with torch.no_grad():
            x2.mul_(-2)
        return t1

    f = compile(fn, backend="inductor", options={"combo_kernels": True})

    def run():
        t1 = f(x2)
        backpropagate(t1, x2)
        grad1, x2.grad = x2.grad, None
        seen1 = x2
        return t1, grad1, seen1

    out = []
    out.append(run())
    x2 = small_values((2, 1031), 56, device).requires_grad_()
    out.append(run())
    return out
