import torch
import torch.nn.functional as F

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = v.sin().cos() * w
        ctx.save_for_backward(v * 2, result)
        ctx.gain = gain
        return result

    @staticmethod
    def backward(ctx, grad):
        kept, other = ctx.saved_tensors
        return grad * kept, grad * ctx.gain, None


def scenario(compile, device):
    x2 = small_values((3, 1, 33, 6), 64, device, torch.int64)
    x3 = torch.tensor([1, 3, 2, 4, 0], device=device)
    x4 = small_values((16, 1), 96, device)
    x5 = small_values((3, 1, 33, 6), 78, device, torch.int64)
    x6 = small_values((6, 1, 33, 3), 29, device, torch.int64).contiguous(memory_format=torch.channels_last)
    x7 = small_values((6, 6, 16), 15, device).requires_grad_()
    x8 = small_values((6, 6, 16), 4, device).requires_grad_()
    x9 = small_values((6, 33, 3), 45, device)
    x10 = x9.transpose(0, -1)
    x11 = small_values((3, 33, 6), 46, device).requires_grad_()
    x12 = (small_values((4,), 97, device, torch.int64) % 6 - 3)
    x13 = small_values((3,), 51, device, torch.int64)
    x14 = (small_values((6,), 32, device, torch.int64) % 11)
    x15 = (small_values((6,), 1, device, torch.int64) % 9)
    x16 = small_values((6, 1, 1), 81, device).requires_grad_()
    x17 = small_values((6, 33), 27, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x18 = small_values((3, 2, 6, 16), 61, device).requires_grad_()
    x19 = (small_values((3, 2, 6, 16), 39, device, torch.float16) / 4).requires_grad_()
    x20 = small_values((3, 2, 6, 16), 50, device, torch.float16).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20):
        x2.narrow(-1, 0, 5)[..., x3] += 3
        t1 = x4[:2:3]
        x5.permute((2, -3, -1, 0)).permute((2, 1, -4, 3))[-8:-4:2] = x6[-8:-4:2]
        t2 = Custom1.apply(x7, x8, 2)
        t3 = x5.as_strided((4, 3), (5, 1))
        t4 = x10 + x9.sum()
        x9.permute((0, 2, 1))[x9.permute((0, 2, 1)) > 0] = 0.5
        t5 = x10 * x11
        t6, t7 = t3.split([1, 3], 0)
        t8 = t7.index_put([x12], x13, accumulate=True)
        t9, t10, t11 = x9.tensor_split([1, -1], 0)
        t12 = t11.copysign(2)
        t8.permute((0, 1))[t8.permute((0, 1)) > 1] = 5
        t12.view((-1, 9, 1, 1)).index_put_([x14, x15], x16, accumulate=True)
        t13 = x17.unsqueeze(1).expand((-1, 2, -1))
        scores = (x18 / 2).to(torch.float16) @ x19.transpose(-2, -1) / 2.0
        weights = scores.float().softmax(-1).type_as(scores)
        t14 = weights @ x20
        t15 = torch.unsqueeze(t13, -2).squeeze(-1)
        t16 = F.pad(t15, (2, 2, 2, 0, 1, 0), value=-3.0)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20)
        backpropagate(t2, t5, t12, t14)
        grad1, x7.grad = x7.grad, None
        grad2, x8.grad = x8.grad, None
        grad3, x11.grad = x11.grad, None
        grad4, x16.grad = x16.grad, None
        grad5, x18.grad = x18.grad, None
        grad6, x19.grad = x19.grad, None
        grad7, x20.grad = x20.grad, None
        seen1 = x2
        seen2 = x5
        seen3 = x9
        seen4 = [x4, x6, x7, x8, x10, x11, x13, x16, x17, x18]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16, grad1, grad2, grad3, grad4, grad5, grad6, grad7, seen1, seen2, seen3, seen4

    out = []
    out.append(run())
    x2 = small_values((3, 1, 33, 6), 65, device, torch.int64)
    x4 = small_values((16, 1), 97, device)
    x5 = small_values((3, 1, 33, 6), 78, device, torch.int64)
    x7 = small_values((6, 6, 16), 16, device).requires_grad_()
    x9 = small_values((6, 33, 3), 46, device)
    x10 = x9.transpose(0, -1)
    x14 = (small_values((6,), 33, device, torch.int64) % 11)
    x17 = small_values((6, 33), 28, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x18 = small_values((3, 2, 6, 16), 62, device).requires_grad_()
    out.append(run())
    return out
