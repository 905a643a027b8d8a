import torch
import torch.nn.functional as F

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((17, 5), 60, device).requires_grad_()
    x3 = small_values((17, 5, 3), 33, device)[:1].expand(17, -1, -1).requires_grad_()
    x4 = small_values((17, 3, 3), 73, device).requires_grad_()
    x5 = small_values((2, 3, 300), 34, device, torch.int64)
    x6 = x5[-1]
    x7 = (small_values((153,), 73, device) * 4 + 1).requires_grad_()
    x8 = (small_values((5,), 87, device, torch.int64) * 2 % 17).tile(2).chunk(2, -1)[-1]
    x9 = small_values((1, 3), 60, device).requires_grad_()
    x10 = small_values((8, 3), 47, device).requires_grad_()
    x11 = small_values((3, 1, 17), 9, device).requires_grad_()
    x12 = small_values((1, 17), 33, device, torch.int64)
    x13 = small_values((4,), 74, device).requires_grad_()
    x14 = small_values((17, 3, 4), 65, device)[:1].expand(17, -1, -1).requires_grad_()
    x15 = small_values((3,), 5, device).requires_grad_()
    x16 = small_values((17, 1, 4), 4, device)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16):
        t1 = torch.unsqueeze(x2, 2).expand((-1, -1, 3))
        joined = torch.cat([t1, x3], 1)
        t2 = torch.cat([joined, joined[:, :-1]], 1)
        t3 = t1[..., :]
        t4 = t3.bmm(x4)
        t5 = x6 + x5.sum()
        t6 = x5 * -1
        t7 = torch.flatten(x4)
        t8 = t7.fmod(x7)
        t9 = t8[None]
        t10 = t9 + t9.amax(-1, keepdim=True)
        t11 = torch.clone(x3).unsqueeze_(1)
        t12 = torch.select(t11, 2, -2)
        t13 = t12.index_put([x8], x9, accumulate=True)
        t14 = torch.func.grad(lambda v: F.linear(v, x10).relu().square().sum())(t13)
        t15 = x4[:, 0]
        t16 = F.pad(t15, (2, 2), mode="replicate")
        t16.clamp_(3, -2)
        t17 = torch.transpose(t13, -3, -1)
        t18 = x11 / (t17.abs() + 0.25)
        t19, t20 = t2.split(15, 1)
        x12[..., -17:15:3].add_(x12[..., -17:15:3].cumsum(-1))
        t21 = t20.unsqueeze(-4).squeeze(1)
        t22 = torch.baddbmm(x13, t14, x14, alpha=2) + 1
        t23 = t20 @ x15
        t24 = torch.cat([t22, x16], -1)
        t25 = x16.unflatten(-1, (4, -1))
        return t1, t4, t5, t6, t7, t10, t11, t12, t15, t16, t17, t18, t19, t21, t23, t24, t25

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t4, t5, t6, t7, t10, t11, t12, t15, t16, t17, t18, t19, t21, t23, t24, t25 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16)
        backpropagate(t1, t4, t7, t10, t11, t12, t15, t16, t17, t18, t19, t21, t23, t24)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4, x7.grad = x7.grad, None
        grad5, x9.grad = x9.grad, None
        grad6, x10.grad = x10.grad, None
        grad7, x11.grad = x11.grad, None
        grad8, x13.grad = x13.grad, None
        grad9, x14.grad = x14.grad, None
        grad10, x15.grad = x15.grad, None
        seen1 = x12
        seen2 = [x2, x3, x4, x5, x6, x9, x10, x11, x13, x14, x15, x16]
        return t1, t4, t5, t6, t7, t10, t11, t12, t15, t16, t17, t18, t19, t21, t23, t24, t25, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((17, 5), 61, device).requires_grad_()
    x5 = small_values((2, 3, 300), 35, device, torch.int64)
    x6 = x5[-1]
    x12 = small_values((1, 17), 34, device, torch.int64)
    out.append(run())
    return out
