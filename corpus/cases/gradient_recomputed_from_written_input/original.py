import torch
import torch.nn.functional as F
from torch import nn


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = F.gelu(F.elu(v, alpha=2.0)) - w
        ctx.save_for_backward(v * 2, result)
        ctx.gain = gain
        return result

    @staticmethod
    def backward(ctx, grad):
        kept, other = ctx.saved_tensors
        return -grad, grad * other, None


def scenario(compile, device):
    x2 = small_values((12, 1, 7), 85, device, torch.float16).requires_grad_()
    x3 = small_values((5, 6), 29, device, torch.int64)
    layer1 = with_weights(nn.Embedding(7, 1), 64, device).eval()
    x4 = (small_values((4,), 42, device, torch.int64) % 1)
    x5 = (small_values((4,), 24, device, torch.int64) % 7)
    x6 = small_values((12, 2, 8), 79, device, torch.float16)
    x7 = small_values((8,), 37, device, torch.float16)
    x8 = small_values((7, 7), 80, device).requires_grad_()
    x9 = (small_values((7,), 17, device, torch.int64) % 7)
    x10 = small_values((2, 5, 5), 24, device).requires_grad_()
    x11 = small_values((12, 4, 8), 70, device, torch.float16).requires_grad_()
    x12 = small_values((5, 5), 98, device).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    x13 = small_values((5, 6, 1), 29, device).requires_grad_()
    x14 = small_values((12, 1, 2), 59, device, torch.float16).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14):
        t1 = F.max_pool2d(x2, (2, 2), stride=(1, 1), padding=(1, 1))
        t2 = layer1(x3.long() % 7)
        t3 = F.glu(t1, -2)
        t4 = x2.roll(2, 0)
        t5 = t4[1:, x4, x5]
        t6 = F.l1_loss(t1, x6)
        t7 = F.rms_norm(t3, (8,), weight=x7, eps=2.0)
        t8 = t5.any((-1, 0))
        t9 = F.nll_loss(x8, x9)
        t10 = F.interpolate(t3, size=(10,), mode="linear", align_corners=False)
        x6[-10:6:2] -= -1
        t11 = torch.linalg.cond(x10)
        t12 = torch.cos(t6)
        t13 = torch.bmm(t1, x11.mT)
        t13.masked_fill_(t8, 0.25)
        t14 = t10[..., -7:-3:3]
        t15 = torch.atleast_1d(x12)
        t16 = Custom1.apply(t2, x13, 3)
        t17 = t15.sum()
        inside = (x6 / 8) / 4 + 0.5
        t18, t19, t20, t21 = torch.ops.prims.expm1(inside), torch.ops.prims.sinh(inside), torch.ops.prims.minimum(inside, 1 - inside), torch.ops.prims.log2(inside)
        t22 = F.hardsigmoid(t21)
        t23 = F.pad(t22, (0, 1, 0, 0), mode="reflect")
        t24 = F.hardshrink(x12, 1.0)
        t25 = F.scaled_dot_product_attention(t14, t14, x14, is_causal=True)
        return t1, t4, t5, t7, t8, t9, t10, t11, t12, t13, t16, t17, t18, t19, t20, t23, t24, t25

    f = compile(fn, backend="aot_eager_decomp_partition", fullgraph=True)

    def run():
        t1, t4, t5, t7, t8, t9, t10, t11, t12, t13, t16, t17, t18, t19, t20, t23, t24, t25 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14)
        backpropagate(t1, t4, t5, t7, t9, t10, t11, t12, t13, t16, t17, t24, t25)
        grad1, x2.grad = x2.grad, None
        grad2 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad3, x8.grad = x8.grad, None
        grad4, x10.grad = x10.grad, None
        grad5, x11.grad = x11.grad, None
        grad6, x12.grad = x12.grad, None
        grad7, x13.grad = x13.grad, None
        grad8, x14.grad = x14.grad, None
        seen1 = x6
        seen2 = [x2, x3, x8, x10, x11, x12, x13, x14]
        return t1, t4, t5, t7, t8, t9, t10, t11, t12, t13, t16, t17, t18, t19, t20, t23, t24, t25, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((12, 1, 7), 86, device, torch.float16).requires_grad_()
    x3 = small_values((5, 6), 30, device, torch.int64)
    x4 = (small_values((4,), 43, device, torch.int64) % 1)
    x6 = small_values((12, 2, 8), 79, device, torch.float16)
    x8 = small_values((7, 7), 81, device).requires_grad_()
    out.append(run())
    x2 = small_values((12, 1, 7), 87, device, torch.float16).requires_grad_()
    x3 = small_values((5, 6), 31, device, torch.int64)
    x4 = (small_values((4,), 44, device, torch.int64) % 1)
    x6 = small_values((12, 2, 8), 79, device, torch.float16)
    x8 = small_values((7, 7), 82, device).requires_grad_()
    out.append(run())
    return out
