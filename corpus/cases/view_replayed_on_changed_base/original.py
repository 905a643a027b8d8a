import torch
import torch.nn.functional as F

FUZZ = {"winner": 0}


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
    x2 = small_values((6, 5), 13, device).requires_grad_()
    x3 = small_values((5,), 31, device, torch.int64).gt(0)

    def fn(x2, x3):
        own = x2 * 2
        view = own.transpose(0, -1)
        other = x2.detach() + 1
        own.unsqueeze_(0)
        other.sub_(1)
        early = own.clone()
        t1, t2, t3 = own + 1, early, view * 2
        t1[:, -2].sub_(t1[:, -2].flip(-1))
        t4 = torch.select(t2, 1, -3)
        t5 = (lambda v: F.gelu(F.silu(v), approximate="tanh"))(t3[x3]).sum()
        return t1, t2, t3, t4, t5

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t2, t3, t4, t5 = f(x2, x3)
        seen1 = backpropagate(t1, t2, t3, t4, t5)
        grad1, x2.grad = x2.grad, None
        seen2 = [x2]
        return t1, t2, t3, t4, t5, seen1, grad1, seen2

    out = []
    out.append(run())
    x2 = small_values((6, 5), 14, device).requires_grad_()
    x3 = small_values((5,), 32, device, torch.int64).gt(0)
    out.append(run())
    return out
