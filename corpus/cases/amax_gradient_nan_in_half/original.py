import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 0}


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


def scenario(compile, device):
    x2 = small_values((3, 4), 7, device).requires_grad_()
    x3 = (small_values((3, 4), 54, device) / 16 + 0.5)
    x4 = small_values((3, 4), 74, device).requires_grad_()
    x5 = small_values((4,), 65, device).requires_grad_()
    x6 = small_values((4,), 38, device).repeat(2).chunk(2)[-1].requires_grad_()
    x7 = (small_values((5,), 12, device, torch.int64) % 4)
    x8 = small_values((3, 2, 3), 11, device, torch.float16).requires_grad_()
    layer1 = with_weights(nn.Conv1d(2, 4, (3,), (2,), 1, bias=False), 43, device, torch.float16).eval()
    x9 = small_values((1, 4), 73, device, torch.float16)
    x10 = small_values((1,), 31, device, torch.float16).requires_grad_()
    x11 = small_values((3, 3, 1), 30, device, torch.float16).mT.contiguous().mT.requires_grad_()
    x12 = small_values((3, 3, 3), 16, device, torch.float16).mT.contiguous().mT.requires_grad_()
    x13 = small_values((3, 1, 1), 96, device, torch.float16)
    x14 = small_values((3, 4, 2), 11, device, torch.float16)
    x15 = small_values((6, 12), 35, device, torch.int64).tile(2).chunk(2, -1)[-1]
    x16 = small_values((6, 1), 62, device, torch.int64)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16):
        t1 = F.binary_cross_entropy((x2 / 4) / 2 + 0.5, x3)
        t2 = x2.diff(1, 0, append=x4)
        t3 = F.batch_norm(t2, None, None, weight=x5, bias=x6, training=True, momentum=0.75, eps=0.5)
        t4 = F.cross_entropy(t3, x7, reduction="none")
        t5 = layer1(x8)
        t6 = torch.unsqueeze(x8, -3).squeeze(0)
        t7 = F.max_pool2d(t6, (2, 2), stride=(2, 2), dilation=(1, 2), ceil_mode=True)
        t8 = (t6 * 1.5).floor()
        t9 = t8.argmax(2, keepdim=True)
        t10 = t7.select(-4, 0)
        t11 = F.interpolate(t10, scale_factor=(4.0,), mode="nearest")
        t12 = F.rms_norm(t11, (1, 4), weight=x9, eps=0.5)
        shifted = (t12 - t12.amax(2, keepdim=True)).exp()
        t13 = shifted / shifted.sum(2, keepdim=True)
        t14, t15 = x8.chunk(2, 1)
        t16 = torch.baddbmm(x10, t15, x11, alpha=-1.5)
        t17 = F.relu(x12)
        t18 = torch.full((), True, device=t16.device)
        t19 = t16 - x13
        t20 = F.hardswish(x13)
        t21 = torch.softmax(t20, 0)
        t22 = t5.select_scatter(x14.select(2, 0), 2, 0)
        t23 = -x12
        t24 = torch.cumsum(t22, -1)
        t25 = t24.flip((1, 2, -3))
        t26 = torch.linalg.vector_norm(t23, 2, -1, keepdim=True)
        t27, t28 = t23.sum(0), t23.amax(1)
        t29 = F.pad(t27, (1, 1), mode="circular")
        t30 = ((t29 / 16) + 1).prod(-2)
        t31 = torch.cos(t30)
        t32 = F.huber_loss(t31, t30, reduction="sum")
        t33 = (t28 > 2.5).any()
        t34 = t22.logaddexp(t21)
        t35 = F.mish(t34)
        t36 = x15 * x16
        t37 = t36 < x16
        return t1, t3, t4, t5, t6, t7, t8, t9, t10, t13, t14, t15, t16, t17, t18, t19, t20, t21, t22, t23, t25, t26, t28, t29, t31, t32, t33, t35, t36, t37

    f = compile(fn, backend="inductor", options={"allow_buffer_reuse": False, "inplace_buffers": False})

    def run():
        t1, t3, t4, t5, t6, t7, t8, t9, t10, t13, t14, t15, t16, t17, t18, t19, t20, t21, t22, t23, t25, t26, t28, t29, t31, t32, t33, t35, t36, t37 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16)
        backpropagate(t1, t3, t4, t5, t6, t7, t8, t10, t13, t14, t15, t16, t17, t19, t22, t23, t25, t26, t28, t29, t31, t32, t35)
        grad1, x2.grad = x2.grad, None
        grad2, x4.grad = x4.grad, None
        grad3, x5.grad = x5.grad, None
        grad4, x6.grad = x6.grad, None
        grad5, x8.grad = x8.grad, None
        grad6 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad7, x10.grad = x10.grad, None
        grad8, x11.grad = x11.grad, None
        grad9, x12.grad = x12.grad, None
        seen1 = [x2, x4, x8, x10, x11, x12, x13, x14]
        return t1, t3, t4, t5, t6, t7, t8, t9, t10, t13, t14, t15, t16, t17, t18, t19, t20, t21, t22, t23, t25, t26, t28, t29, t31, t32, t33, t35, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, seen1, t36, t37

    out = []
    out.append(run())
    x2 = small_values((3, 4), 8, device).requires_grad_()
    x8 = small_values((3, 2, 3), 12, device, torch.float16).requires_grad_()
    x12 = small_values((3, 3, 3), 17, device, torch.float16).mT.contiguous().mT.requires_grad_()
    x15 = small_values((6, 12), 36, device, torch.int64).tile(2).chunk(2, -1)[-1]
    out.append(run())
    return out
