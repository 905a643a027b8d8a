import torch

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


def scenario(compile, device):
    x2 = small_values((3, 5), 76, device, torch.float16)
    x3 = small_values((3, 5), 21, device, torch.float16).requires_grad_()
    x4 = small_values((1, 3), 98, device, torch.float16).requires_grad_()
    x5 = small_values((2, 3), 70, device, torch.float16)
    x6 = small_values((1031,), 28, device, torch.int32).tile(2).chunk(2, -1)[-1]
    x7 = x6[:-1]

    def fn(x2, x3, x4, x5, x6, x7):
        operator1(x2, x3.detach())
        t1 = torch.permute(x2, (-1, 0))
        t2 = 2.5 + t1
        t3 = torch.cat([t2, x4, t2.flip(0), t2.flip(0), x5, t1, t2.flip(0), t2[1:-1:3], t2.flip(0)], 0)
        t4 = t3[29:-1:2]
        t5 = x7 + x6.sum()
        x6.add_(2)
        t6 = x7 * 2
        return t4, t5, t6

    f = compile(fn, backend="inductor")

    def run():
        t4, t5, t6 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t4)
        grad1, x3.grad = x3.grad, None
        grad2, x4.grad = x4.grad, None
        seen1 = x2
        seen2 = x6
        seen3 = [x3, x4, x5, x7]
        return t4, t5, t6, grad1, grad2, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((3, 5), 77, device, torch.float16)
    x6 = small_values((1031,), 29, device, torch.int32).tile(2).chunk(2, -1)[-1]
    x7 = x6[:-1].clone()
    out.append(run())
    return out
