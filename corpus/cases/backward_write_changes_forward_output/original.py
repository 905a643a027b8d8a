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


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, record):
        ctx.kept, ctx.record = record * 2, record
        record.copy_(record.roll(1))
        return v.clone()

    @staticmethod
    def backward(ctx, grad):
        ctx.record[1] = grad.sum()
        return grad * ctx.kept[0], None


class Custom2(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w, gain):
        result = v.relu().clamp(0.5, 3) + w
        ctx.save_for_backward(v * 2, result)
        ctx.gain = gain
        return result, v - w

    @staticmethod
    def backward(ctx, grad, second):
        kept, other = ctx.saved_tensors
        return grad * kept, second * 2, None


def scenario(compile, device):
    x2 = small_values((), 3, device).requires_grad_()
    x3 = small_values((5, 10), 60, device).requires_grad_()
    x4 = small_values((10,), 51, device).requires_grad_()
    x5 = small_values((8, 67), 61, device).requires_grad_()
    x6 = small_values((3, 67, 3), 95, device, torch.bfloat16).requires_grad_()
    x7 = small_values((67, 6), 12, device)
    x8 = small_values((67, 8), 19, device).requires_grad_()
    x9 = small_values((5, 5), 29, device)
    x10 = (small_values((3,), 26, device, torch.float64) * 4 + 1)
    layer1 = with_weights(nn.Softmax(0), 62, device)
    x11 = (small_values((), 22, device) / 16 + 0.5).requires_grad_()
    x12 = (small_values((3, 6, 1), 20, device, torch.int64) * 4 % 63)
    x13 = small_values((67, 2), 5, device)
    x14 = small_values((3, 6), 76, device).requires_grad_()
    x15 = small_values((67, 3), 99, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15):
        t1 = torch.addmv((x2.abs() + 1.5), x3, x4, beta=1, alpha=1)
        t2 = 0.5 + t1
        t3 = torch.pow(x5, 5)
        t4 = F.max_pool2d(x6, (3, 3), stride=(1,), padding=(0, 1), dilation=2, ceil_mode=True)
        t5 = t4.cumsum(-3, dtype=torch.float64)
        inside = (x7 / 8) / 4 + 0.5
        t6, t7, t8, t9 = torch.ops.prims.erfcx(inside), torch.ops.prims.log2(inside), torch.ops.prims.lgamma(inside), torch.ops.prims.hypot(inside, 1 - inside)
        t10 = F.gelu(t9, approximate="tanh")
        t11 = x8.to(torch.float16)
        t12 = t11.unsqueeze(1).expand((-1, 3, -1))
        t13 = torch.clone(x4) + 1
        t14 = F.hardshrink(x9, lambd=0.5)
        t15 = (t5 * 1.5).trunc()
        t16 = Custom1.apply(t15, x10)
        t17 = t7 - 2.5
        t18 = layer1(x11)
        t19 = torch.stack([t17, x7, t17 * 2], -1)
        t20 = torch.amax(t14, -2)
        t21 = t16.gather(-2, x12)
        t22 = t8.slice_scatter(x13, -1, 0, 5, 3)
        t23 = F.mse_loss(t22, t6, reduction="sum")
        t24 = t7.mm(x14.mT)
        t25, t26 = Custom2.apply(t24, x15, 0.5)
        t27 = torch.cdist(t17, t8 + 0.25, 2)
        t28 = F.silu(t27)
        return t1, t2, t3, t4, t6, t8, t10, t11, t12, t13, t15, t16, t17, t18, t19, t20, t21, t23, t25, t26, t27, t28

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t3, t4, t6, t8, t10, t11, t12, t13, t15, t16, t17, t18, t19, t20, t21, t23, t25, t26, t27, t28 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15)
        seen1 = backpropagate(t1, t2, t3, t4, t11, t12, t13, t15, t16, t18, t21, t25, t26)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4, x5.grad = x5.grad, None
        grad5, x6.grad = x6.grad, None
        grad6, x8.grad = x8.grad, None
        grad7 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad8, x11.grad = x11.grad, None
        grad9, x14.grad = x14.grad, None
        grad10, x15.grad = x15.grad, None
        seen2 = x10
        seen3 = [x2, x3, x4, x5, x6, x7, x8, x9, x13, x14, x15]
        return t1, t2, t3, t4, t6, t8, t10, t11, t12, t13, t15, t16, t17, t18, t19, t20, t21, t23, t25, t26, t27, t28, seen1, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((), 4, device).requires_grad_()
    x5 = small_values((8, 67), 62, device).requires_grad_()
    x6 = small_values((3, 67, 3), 96, device, torch.bfloat16).requires_grad_()
    x7 = small_values((67, 6), 13, device)
    x8 = small_values((67, 8), 20, device).requires_grad_()
    x10 = (small_values((3,), 26, device, torch.float64) * 4 + 1)
    out.append(run())
    x2 = small_values((), 5, device).requires_grad_()
    x5 = small_values((8, 67), 63, device).requires_grad_()
    x6 = small_values((3, 67, 3), 97, device, torch.bfloat16).requires_grad_()
    x7 = small_values((67, 6), 14, device)
    x8 = small_values((67, 8), 21, device).requires_grad_()
    x10 = (small_values((3,), 26, device, torch.float64) * 4 + 1)
    out.append(run())
    return out
