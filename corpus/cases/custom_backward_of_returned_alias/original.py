import torch
import torch.nn.functional as F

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
        return v.view_as(v)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


class Custom2(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.view_as(v)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


def scenario(compile, device):
    x2 = small_values((12,), 31, device).requires_grad_()
    x3 = small_values((1,), 64, device)

    def fn(x2, x3):
        t1 = x2.clone(memory_format=torch.contiguous_format)
        t2 = Custom1.apply(t1, 0.5)
        t3 = x2.contiguous()
        t4 = Custom2.apply(t3, 2)
        t5 = torch.select(x2, 0, -3)
        t6 = F.softshrink(t5, 1.0)
        parts = t4.chunk(2, 0)
        t7 = torch.cat([part.clamp(max=1).detach() for part in parts], 0) + 1
        t8 = x3.flatten()
        t9 = torch.fft.fft(t7, dim=0).imag + t7
        t10 = 10 ** (t7 / 4)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10 = f(x2, x3)
        backpropagate(t1, t2, t3, t4, t5, t6)
        grad1, x2.grad = x2.grad, None
        seen1 = [x2, x3]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, grad1, seen1

    out = []
    out.append(run())
    x2 = small_values((12,), 32, device).requires_grad_()
    x3 = small_values((1,), 65, device)
    out.append(run())
    return out
