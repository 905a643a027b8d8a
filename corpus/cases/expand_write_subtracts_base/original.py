import torch


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, kind=torch.as_tensor, **options):
    results = [result for result in results if getattr(result, 'requires_grad', False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((3, 0, 6), 19, device).requires_grad_()
    x3 = small_values((33, 1), 8, device)

    def fn(x2, x3):
        t1 = x2.flatten(0, 1)
        written1 = x3 > 0
        x3[written1] = -0.5
        written1.expand(written1.shape)[[0, -1]] = 1
        return t1
    f = compile(fn, backend='aot_eager')

    def run():
        t1 = f(x2, x3)
        backpropagate(t1, retain_graph=True)
        backpropagate(t1)
        grad1, x2.grad = (x2.grad, None)
        seen1 = x3
        seen2 = [x2]
        return (t1, grad1, seen1, seen2)
    out = []
    out.append(run())
    x2 = small_values((3, 0, 6), 20, device).requires_grad_()
    x3 = small_values((33, 1), 9, device)
    out.append(run())
    return out
