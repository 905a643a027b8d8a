import torch

FUZZ = {"winner": 2}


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
    def forward(v, gain):
        return v.detach()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


class Custom2(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.detach()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


class Custom3(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


def scenario(compile, device):
    x2 = small_values((257, 5), 90, device, torch.int64).gt(0)
    x3 = small_values((5, 5), 39, device).requires_grad_()
    x4 = small_values((5,), 42, device).requires_grad_()

    def fn(x2, x3, x4):
        t1 = torch.tril(x2, 1)
        t2 = torch.vmap(lambda v: (2.0 - v).clamp(min=x4), 1, -1)(x3)
        t3 = Custom1.apply(t2, -1)
        t4 = t3[..., :3:2]
        t5 = Custom2.apply(t4, 2)
        t6 = torch.fake_quantize_per_tensor_affine(t5.float(), 2.0, 0, -8, 7)
        t7 = x3 * x4
        t7[-5:5] += 2.0
        t8 = Custom3.apply(t7, 2)
        t9 = t6[..., -2:2]
        t10 = t9.movedim(0, -1)
        t11 = torch.fake_quantize_per_tensor_affine(t10.float(), 1.0, 0, -8, 7)
        return t1, t3, t4, t6, t7, t8, t10, t11

    f = compile(fn, backend="inductor")

    def run():
        t1, t3, t4, t6, t7, t8, t10, t11 = f(x2, x3, x4)
        backpropagate(t3, t4, t6, t7, t8, t10, t11)
        grad1, x3.grad = x3.grad, None
        grad2, x4.grad = x4.grad, None
        seen1 = [x2, x3, x4]
        return t1, t3, t4, t6, t7, t8, t10, t11, grad1, grad2, seen1

    out = []
    out.append(run())
    x2 = small_values((257, 5), 91, device, torch.int64).gt(0)
    x3 = small_values((5, 5), 40, device).requires_grad_()
    out.append(run())
    return out
