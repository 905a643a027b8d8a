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


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = ((F.silu(v) / 8) / 2 + 0.5).logit(eps=0.2) + w
        ctx.save_for_backward(w, w)
        ctx.gain = gain
        return result

    @staticmethod
    def backward(ctx, grad):
        kept, other = ctx.saved_tensors
        return grad.clamp(-1, 1), grad * ctx.gain, None


class Custom2(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = F.hardtanh(v, 0, 1) * w
        ctx.save_for_backward(w, w)
        ctx.gain = gain
        return result

    @staticmethod
    def backward(ctx, grad):
        kept, other = ctx.saved_tensors
        return grad, grad, None


def scenario(compile, device):
    x2 = small_values((4, 8, 8), 86, device).requires_grad_()
    x3 = small_values((8,), 39, device)
    x4 = small_values((8, 4), 78, device).requires_grad_()

    def fn(x2, x3, x4):
        t1 = torch.cond(x2.sum() > 0, lambda v: F.softplus(F.gelu(v, approximate="tanh"), beta=2).to(v.dtype) + 1, lambda v: torch.special.i1((F.gelu(v, approximate="tanh") / 4) + 1).to(v.dtype) + 2, (x2.contiguous(),))
        t2 = (x3 * 1.25).clamp(-64, 64).to(torch.float8_e4m3fn).to(x3.dtype)
        t3 = Custom1.apply(t1, x2, 0.5)
        t4 = t3.diagonal(-2, 2, -3)
        t5 = Custom2.apply(t4, x4 * 2, 3)
        return t1, t2, t3, t4, t5

    f = compile(fn, backend="inductor", options={"padding_stride_threshold": 4})

    def run():
        t1, t2, t3, t4, t5 = f(x2, x3, x4)
        backpropagate(t1, t3, t4, t5)
        grad1, x2.grad = x2.grad, None
        grad2, x4.grad = x4.grad, None
        seen1 = [x2, x3, x4]
        return t1, t2, t3, t4, t5, grad1, grad2, seen1

    out = []
    out.append(run())
    x2 = small_values((4, 8, 8), 87, device).requires_grad_()
    x3 = small_values((8,), 40, device)
    out.append(run())
    return out
