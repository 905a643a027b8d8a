import torch
import torch.nn.functional as F

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((6, 6, 6), 55, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    x3 = small_values((8, 3), 12, device).mT.contiguous().mT.requires_grad_()
    x4 = (small_values((3, 4), 41, device, torch.int64) % 8)
    x5 = (small_values((2, 3), 23, device, torch.int64) % 8)
    x6 = small_values((2, 3), 92, device).requires_grad_()
    x7 = small_values((8, 6), 68, device)
    x8 = x7
    x9 = torch.tensor([3, 4], device=device)
    x10 = small_values((6, 2), 75, device).requires_grad_()
    x11 = small_values((3, 8, 8), 53, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11):
        t1 = x2.flip(2)
        t2 = t1.permute((0, 1, 2))
        t3 = F.embedding_bag(x4, x3, mode="sum")
        t4 = x3.scatter_add(-2, x5, x6)
        t5 = x3.reshape((12, 2))
        t6 = x8 + x7.sum()
        x7.permute((0, 1)).transpose(1, -2)[..., x9] = x10
        t7 = x8 * t6
        t4[:-1:2].add_(-1, alpha=2)
        t8, t9, t10 = x11.split([1, 1, 1], 0)
        t11 = (t7 / 4).frac()
        t12 = torch.cat([t9])
        t13, t14, t15 = torch.chunk(x7, 3, 1)
        return t1, t2, t3, t4, t5, t6, t7, t8, t10, t11, t12, t13, t14, t15

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t10, t11, t12, t13, t14, t15 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11)
        backpropagate(t1, t2, t3, t4, t5, t7, t8, t10, t11, t12, t13, t14, t15, x7)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x6.grad = x6.grad, None
        grad4, x10.grad = x10.grad, None
        grad5, x11.grad = x11.grad, None
        seen1 = x7
        seen2 = [x2, x3, x6, x8, x10, x11]
        return t1, t2, t3, t4, t5, t6, t7, t8, t10, t11, t12, t13, t14, t15, grad1, grad2, grad3, grad4, grad5, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((6, 6, 6), 56, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    x3 = small_values((8, 3), 13, device).mT.contiguous().mT.requires_grad_()
    x7 = small_values((8, 6), 69, device)
    x8 = x7
    x11 = small_values((3, 8, 8), 54, device).requires_grad_()
    out.append(run())
    x2 = small_values((6, 6, 6), 57, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    x3 = small_values((8, 3), 14, device).mT.contiguous().mT.requires_grad_()
    x7 = small_values((8, 6), 70, device)
    x8 = x7
    x11 = small_values((3, 8, 8), 55, device).requires_grad_()
    out.append(run())
    return out
