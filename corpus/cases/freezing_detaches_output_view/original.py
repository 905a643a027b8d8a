import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 1}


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


def scenario(compile, device):
    x2 = small_values((8, 5), 68, device).mT.contiguous().mT
    x3 = small_values((4, 1), 93, device)
    x4 = small_values((4, 1), 13, device)
    x5 = small_values((4, 3), 50, device)
    x6 = small_values((2, 12), 16, device)
    x7 = small_values((2, 12), 53, device)
    x8 = small_values((1, 1), 75, device, torch.int64).gt(0)
    layer1 = with_weights(nn.Linear(5, 3, bias=False), 6, device).requires_grad_(False)
    x9 = small_values((2, 1, 8, 12), 81, device).mT.contiguous().mT
    x10 = (small_values((3, 1, 1, 1), 64, device) / 2)
    x11 = (small_values((3,), 70, device) + 0.0625)
    x12 = (small_values((2, 6, 5), 50, device, torch.int64) * 4 + 1)
    x13 = small_values((10, 5), 23, device)
    x14 = (small_values((), 17, device).abs() + 1.5)
    x15 = small_values((4,), 12, device).sort().values.contiguous()
    x16 = (small_values((2, 3, 10, 3), 22, device, torch.float64) / 4)
    x17 = small_values((2, 3, 10, 3), 85, device, torch.float64)
    x18 = small_values((8,), 40, device)
    x19 = small_values((5, 8), 76, device)
    torch._inductor.config.freezing = True

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19):
        t1, t2 = x2.chunk(2, 0)
        t3, t4 = torch._foreach_sub([t1, x3], 2.5)
        t5 = -1.5 / (t3.abs() + 1)
        t6 = torch.cat([t5, x4, x5, t1], -1)
        t7 = torch.special.xlog1py(x7, (x6.abs() + 1))
        t8 = t5.min(-1, keepdim=True).values
        t8.narrow(-2, -2, 1)[..., ::2].masked_fill_(x8, 2)
        t9 = x5.cumsum(0)
        t10 = x2 / 0.5
        t11 = layer1(t10)
        t12 = F.conv2d(x9, x10, x11, padding=(1, 1))
        t13 = (t11 / 4).ceil()
        t14 = t12[..., 6:11:2]
        t15, t16 = x7.chunk(2, -1)
        t17 = F.one_hot(t16.long() % 5, 5)
        t18 = t17 / x12
        t19 = torch.cat([F.softshrink(torch.var(v, 0, keepdim=True)) for v in t15])
        t20 = torch.hypot(x13, x14)
        t21 = torch.searchsorted(x15, t15, side='right')
        t22 = t14.sigmoid()
        scores = ((t22 / 2).to(torch.float64) / 4.0) @ x16.transpose(-2, -1)
        weights = scores.softmax(-1).type_as(scores)
        t23 = weights @ x17
        t24 = F.interpolate(t23, size=(3, 4), mode="bilinear", align_corners=True)
        t25 = t13.sum((1, -2), keepdim=True)
        t26 = F.avg_pool2d(t24, (3, 2), stride=(2, 2), padding=(1, 1), count_include_pad=False)
        t27 = t8[::2]
        t28 = t27.log_softmax(-2)
        t29 = torch.addmm(x18, t2, x19, beta=-2, alpha=0.5)
        t30 = torch.unsqueeze(t26, 3)
        t31 = F.tanhshrink(t30)
        t32 = t6 * 2.5
        t33 = t31.softmax(0)
        t34 = torch.var(t33, -4, correction=2)
        return t1, t3, t4, t6, t7, t8, t9, t11, t12, t15, t16, t17, t18, t19, t20, t21, t22, t23, t24, t25, t26, t27, t28, t29, t31, t32, t33, t34

    f = compile(fn, backend="inductor")

    def run():
        t1, t3, t4, t6, t7, t8, t9, t11, t12, t15, t16, t17, t18, t19, t20, t21, t22, t23, t24, t25, t26, t27, t28, t29, t31, t32, t33, t34 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19)
        seen1 = [x2, x3, x4, x5, x6, x7, x8, x9, x13, x18, x19]
        return t1, t3, t4, t6, t7, t8, t9, t11, t12, t15, t16, t17, t18, t19, t20, t21, t22, t23, t24, t25, t26, t27, t28, t29, t31, t32, t33, t34, seen1

    out = []
    with torch.no_grad():
        out.append(run())
    x2 = small_values((8, 5), 69, device).mT.contiguous().mT
    x6 = small_values((2, 12), 17, device)
    x9 = small_values((2, 1, 8, 12), 82, device).mT.contiguous().mT
    with torch.no_grad():
        out.append(run())
    x2 = small_values((8, 5), 70, device).mT.contiguous().mT
    x6 = small_values((2, 12), 18, device)
    x9 = small_values((2, 1, 8, 12), 83, device).mT.contiguous().mT
    with torch.no_grad():
        out.append(run())
    return out
